"""Formulas as text: reading, writing and mistakes."""

import numpy as np
import pytest
from matplotlib.mathtext import MathTextParser

from swarmfit import InputError
from swarmfit_formula.expression import evaluate
from swarmfit_formula.form import separate
from swarmfit_formula.laws import LAWS
from swarmfit_formula.parsing import parse
from swarmfit_formula.writing import as_text, equation


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2*x", 7),
        ("-x^2", -9),
        ("(-x)^2", 9),
        ("2^x^2", 512),
        ("x**-1", 1 / 3),
        ("12 / x / 2", 2),
        ("10 - x - 1", 6),
        ("10 - (x - 1)", 8),
        ("y = ln(exp(x)) * 1e-1", 0.3),
        ("cos(pi * x)", -1),
    ],
)
def test_it_reads_arithmetic_and_writes_it_back(text, value):
    node = parse(text, ["volts"])
    assert evaluate(node, np.array([[3.0]]), {}) == pytest.approx([value])
    assert parse(as_text(node, ["volts"]), ["volts"]) == node


@pytest.mark.parametrize(
    ("text", "position", "message"),
    [
        ("a + b*lg(adc)", 7, "Did you mean 'log'"),
        ("a + b*log(adc", 10, "never closed"),
        ("a + adc)", 8, "closes nothing"),
        ("a + 2adc", 6, "sign is missing"),
        ("a + ", 4, "must come here"),
        ("", 1, "must come here"),
        ("a*adc; b", 6, "no place"),
        ("a*adc + b*T (C)", 11, "backticks: `T \\(C\\)`"),
        ("a*`volts`", 3, "no input 'volts'"),
        ("a*ADC", 3, "no input 'ADC'"),
        ("a*x", 3, "no input 'x'"),
        ("a*kpa", 3, "column to predict"),
        ("adc = a*kpa", 1, "Only kpa"),
        ("a*log", 3, "brackets must follow"),
        ("1e999*adc", 1, "too large"),
        ("open('notes.txt')", 1, "not a function"),
        ("adc.real", 4, "no place"),
        ("(" * 99 + "adc" + ")" * 99, 31, "nested"),
        ("a+" * 999 + "adc", 301, "too long"),
    ],
)
def test_a_mistake_is_shown_at_its_position(text, position, message):
    with pytest.raises(InputError, match=message) as raised:
        parse(text, ["adc", "T (C)"], "kpa")
    sentence, shown, pointer = str(raised.value).split("\n")
    assert f"character {position}." in sentence
    assert shown[len(pointer) - 1 :][:1] == text[position - 1 : position]


def test_names_are_quoted_in_text_and_escaped_in_latex():
    names = ["R_1 (%) {$}\\"]
    node = parse(f"a + b*log(`{names[0]}`) + c*log(`{names[0]}`)^3", names)
    text, latex = equation(node, names, "T #2", shorten=True)
    assert text == f"`T #2` = a + b*L + c*L^3, where L = log(`{names[0]}`)"
    assert r"\mathrm{R\_1\ (\%)\ \{\$\}\backslash{}}" in latex
    MathTextParser("path").parse(f"${latex}$")


@pytest.mark.parametrize("law", [*(law.text for law in LAWS), "-(a - x*b)/3 - 2", "(a + x) / (b + c*x)"])
def test_separating_the_linear_constants_keeps_the_value(law):
    node = parse(law, ["x"])
    form, names = separate(node)
    x = np.linspace(0.7, 0.9, 5)[:, None]
    values = dict(zip("abcdefghkn", np.linspace(0.9, 1.3, 10), strict=True)) | {"m": 0.95 if "m - x" in law else 0.3}
    assert evaluate(form.expression(names), x, values) == pytest.approx(evaluate(node, x, values))
