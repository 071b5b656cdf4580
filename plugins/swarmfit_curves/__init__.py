"""Models that are fitted directly: a linear model, and curves of one input."""

from swarmfit import Plugin, hookimpl


@hookimpl
def swarmfit_models() -> list[Plugin]:
    return [
        Plugin("linear", "Ridge or logistic regression", "swarmfit_curves.linear:Linear"),
        Plugin("polynomial", "Least-squares polynomial of one input", "swarmfit_curves.polynomial:Polynomial"),
        Plugin("spline", "Cubic spline of one input, interpolating or smoothing", "swarmfit_curves.spline:Spline"),
        Plugin("table", "Piecewise linear table of one input, with placed knots", "swarmfit_curves.table:Lookup"),
    ]
