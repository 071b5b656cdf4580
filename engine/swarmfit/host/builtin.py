"""Registers the engine's own optimizers and metrics, through the same hooks as any plugin's."""

from swarmfit.host.hooks import Plugin, hookimpl

METRICS = {
    "rmse": ("RootMeanSquaredError", "The root mean squared error"),
    "nrmse": ("NormalisedError", "RMSE with each output in units of its own standard deviation"),
    "mse": ("MeanSquaredError", "The mean squared error"),
    "norm": ("ErrorNorm", "The L2 norm of the errors"),
    "mae": ("MeanAbsoluteError", "The mean absolute error"),
    "max_error": ("MaxError", "The largest error"),
    "relative_error": ("RelativeError", "The root mean square of the error over the answer"),
    "error_rate": ("ErrorRate", "The share of rows that get the wrong class"),
    "log_loss": ("LogLoss", "The mean negative logarithm of the true class's probability"),
    "brier": ("BrierScore", "The mean squared error of the probabilities"),
}


@hookimpl
def swarmfit_optimizers() -> list[Plugin]:
    return [
        Plugin("random", "Uniform random search, the baseline to beat", "swarmfit.search.blind:Random"),
        Plugin("grid", "Every candidate of a discrete space, in order", "swarmfit.search.blind:Grid"),
    ]


@hookimpl
def swarmfit_metrics() -> list[Plugin]:
    return [Plugin(name, summary, f"swarmfit.training.metrics:{code}") for name, (code, summary) in METRICS.items()]
