PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
UV := $(BIN)/uv
PYTEST := pytest -q -n auto --dist worksteal
LANE_TESTS := activations_are_accurate or forward_and_gradient or winograd or epochs_match_numpy

# The tests start many processes, and each would otherwise compile every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-lanes test-versions lint bench schema constraints

demo: $(VENV)/.firmware
	$(BIN)/swarmfit run light-sensor
	$(BIN)/swarmfit run nba

test: lint test-lanes
	OPENBLAS_NUM_THREADS=1 $(BIN)/$(PYTEST)

# The kernels have 16 lanes under AVX-512 and 8 on any other processor, where the other tests already cover them.
test-lanes: $(VENV)/.test
	test "$$($(BIN)/python -c 'from swarmfit_nets.kernels.values import LANES; print(LANES)')" = 8 || \
		NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma OPENBLAS_NUM_THREADS=1 \
		$(BIN)/$(PYTEST) tests/plugins/nets -k "$(LANE_TESTS)"

# The tests at the lowest versions that pyproject.toml allows, and at the newest. The test tools are new in both.
test-versions: $(VENV)/.test
	$(UV) venv --quiet --clear --python $(BIN)/python $(VENV)/lowest
	$(UV) pip compile --quiet --python $(VENV)/lowest --resolution lowest-direct pyproject.toml \
		--extra firmware --extra cluster --extra onnx --extra sklearn > $(VENV)/lowest/versions.txt
	$(UV) pip install --quiet --python $(VENV)/lowest --constraint $(VENV)/lowest/versions.txt --editable ".[test]"
	OPENBLAS_NUM_THREADS=1 $(VENV)/lowest/bin/$(PYTEST)
	$(UV) venv --quiet --clear --python $(BIN)/python $(VENV)/newest
	$(UV) pip install --quiet --python $(VENV)/newest --upgrade --editable ".[test]"
	OPENBLAS_NUM_THREADS=1 $(VENV)/newest/bin/$(PYTEST)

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

# Brings the tested versions in line with pyproject.toml, moving as few as it can. UPGRADE=--upgrade moves them all.
# It installs nothing else, since the old versions may no longer fit.
constraints:
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	test -x $(UV) || $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
	$(UV) pip compile --quiet pyproject.toml --all-extras --group build $(UPGRADE) \
		--universal --python-version 3.11 --fork-strategy fewest \
		--no-annotate --custom-compile-command "make constraints" --output-file constraints.txt

# Installs the project with one extra, at the tested versions. The variables, unlike --constraint, also reach the build
# backend: the first in older releases of pip, the second in newer ones.
$(VENV)/.%: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt \
		$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
