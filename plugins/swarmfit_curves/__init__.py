"""Models that are fitted directly: a linear model, curves and surfaces."""

from swarmfit import Plugin, hookimpl


@hookimpl
def swarmfit_models() -> list[Plugin]:
    return [
        Plugin("linear", "Ridge or logistic regression", "swarmfit_curves.linear:Linear", roles=("baseline",)),
        Plugin("polynomial", "Least-squares polynomial of up to four inputs", "swarmfit_curves.polynomial:Polynomial"),
        Plugin("spline", "Cubic spline of one input, interpolating or smoothing", "swarmfit_curves.spline:Spline"),
        Plugin(
            "table", "Piecewise linear table of up to four inputs, with placed knots", "swarmfit_curves.table:Lookup"
        ),
    ]
