PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench schema

demo: $(VENV)/.firmware
	$(BIN)/swarmfit run light-sensor
	$(BIN)/swarmfit run nba

test: lint
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# ONLY="lm descent" runs some of the modules in benchmarks/.
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ONLY)

schema: $(VENV)/.test
	$(BIN)/swarmfit schema > docs/scenario.schema.json

# Installs the project with one extra.
$(VENV)/.%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
