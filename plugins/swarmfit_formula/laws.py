"""The laws that a search starts from. Each is also tried behind a divider or an offset.

A stored run names its law by its place here, so add a line at the end. A law is listed both ways round wherever its
inverse has a closed form.
"""

from typing import NamedTuple


class Law(NamedTuple):
    name: str
    text: str
    """Arithmetic in x. Every other name is a constant to fit."""
    cost: float = 0
    """How rare it is, in nats: at a cost of 1 it is taken to be e times rarer than the common laws."""


SERIES = (
    Law("line", "a + b*x"),
    Law("quadratic", "a + b*x + c*x^2"),
    Law("cubic", "a + b*x + c*x^2 + d*x^3"),
    Law("quartic", "a + b*x + c*x^2 + d*x^3 + e*x^4"),
    Law("quintic", "a + b*x + c*x^2 + d*x^3 + e*x^4 + f*x^5"),
    Law("sextic", "a + b*x + c*x^2 + d*x^3 + e*x^4 + f*x^5 + g*x^6"),
    Law("septic", "a + b*x + c*x^2 + d*x^3 + e*x^4 + f*x^5 + g*x^6 + h*x^7"),
    Law("rational 1/1", "(a + b*x) / (1 + c*x)"),
    Law("rational 2/1", "(a + b*x + c*x^2) / (1 + d*x)", 0.5),
    Law("rational 2/2", "(a + b*x + c*x^2) / (1 + d*x + e*x^2)", 1),
    Law("rational 3/2", "(a + b*x + c*x^2 + d*x^3) / (1 + e*x + f*x^2)", 1),
    Law("rational 3/3", "(a + b*x + c*x^2 + d*x^3) / (1 + e*x + f*x^2 + g*x^3)", 1),
)
"""These fit anything smooth, so they are also tried on logarithms, roots and reciprocals of the input and output."""

LAWS = (
    *SERIES,
    Law("proportion", "a*x"),
    Law("quadratic through zero", "a*x + b*x^2", 1),
    Law("cubic through zero", "a*x + b*x^2 + c*x^3", 1),
    Law("odd cubic", "a + b*x + c*x^3", 2),
    Law("reciprocal", "a + b/x"),
    Law("saturation", "a*x / (1 + b*x)"),
    Law("square root", "a + b*sqrt(x)"),
    Law("square root, no offset", "a*sqrt(x)"),
    Law("power", "a*x^n"),
    Law("power and offset", "a + b*x^n"),
    Law("power below a limit", "a + b*(m - x)^n", 1),
    Law("power and line", "a*x + b*x^n", 2),
    Law("exponential", "a*exp(k*x)"),
    Law("exponential and offset", "a + b*exp(k*x)"),
    Law("exponential and line", "a + b*x + c*exp(k*x)", 1),
    Law("two exponentials", "a*exp(k*x) + b*exp(h*x)", 1),
    Law("stretched exponential", "exp(a + b*x^n)", 2),
    Law("logarithm", "a + b*log(x)"),
    Law("logarithm below a limit", "a + b*log(m - x)", 0.5),
    Law("logarithm and line", "a + b*log(x) + c*x", 2),
    Law("Arrhenius", "exp(a + b/x)"),
    Law("Antoine", "exp(a + b/(x - m))", 1),
    Law("Antoine for temperature", "a + b/(log(x) - m)", 1),
    Law("beta", "1 / (a + b*log(x)) - 273.15"),
    Law("beta in kelvin", "1 / (a + b*log(x))"),
    Law("Steinhart-Hart", "1 / (a + b*log(x) + c*log(x)^3) - 273.15"),
    Law("Steinhart-Hart in kelvin", "1 / (a + b*log(x) + c*log(x)^3)", 1),
    Law("Steinhart-Hart to the square", "1 / (a + b*log(x) + c*log(x)^2) - 273.15"),
    Law("Steinhart-Hart in full", "1 / (a + b*log(x) + c*log(x)^2 + d*log(x)^3) - 273.15"),
    Law("Steinhart-Hart for resistance", "exp(a + b/x + c/x^2)", 0.5),
    Law("Callendar-Van Dusen", "a + b*x + c*x^2 + d*(x - 100)*((x - abs(x))/2)^3"),
    Law("Callendar-Van Dusen for temperature", "a + b*sqrt(m - x)"),
    Law("logistic", "a / (1 + exp(k*(x - m)))"),
    Law("logistic and offset", "a + b / (1 + exp(k*(x - m)))"),
    Law("logit", "a + b*log((x - m) / (h - x))"),
    Law("Hill", "a / (1 + (x/m)^n)"),
    Law("Hill and offset", "a + b / (1 + (x/m)^n)", 0.5),
    Law("Hill for dose", "exp(a + b*log((x - m) / (h - x)))", 1),
    Law("thermistor divider", "a / (1 + exp(k/(x + 273.15) - m))"),
    Law("King", "sqrt(a + b*x^n)"),
    Law("King for speed", "a*(x^2 - m)^n"),
    Law("King for speed, n = 1/2", "(a + b*x^2)^2", 1),
    Law("Planck", "a / (exp(k/x) - 1)", 1),
    Law("Planck for temperature", "a / log(1 + k/x) - 273.15", 1),
    Law("Planck for kelvin", "a / log(1 + k/x)", 1),
    Law("Stefan-Boltzmann", "a + b*x^4", 1),
    Law("Stefan-Boltzmann for temperature", "a*(x - m)^0.25 - 273.15", 1),
    Law("sine", "a + b*sin(k*x) + c*cos(k*x)", 1),
    Law("sine and line", "a + b*x + c*sin(k*x) + d*cos(k*x)", 1),
    Law("arcsine", "a + b*asin(k*(x - m))", 1),
    Law("arctangent", "a + b*atan(k*(x - m))", 1),
    Law("peak", "a + b*exp(k*(x - m)^2)", 1),
)
