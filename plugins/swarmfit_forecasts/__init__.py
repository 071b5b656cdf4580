"""The scenario's sections `[forecast]` and `[chances]`."""

from swarmfit import Plugin, hookimpl


@hookimpl
def swarmfit_sections() -> list[Plugin]:
    return [
        Plugin("forecast", "Predicts chosen rows of the data file", "swarmfit_forecasts.forecast:Forecast"),
        Plugin("chances", "Chances within groups that have one winner each", "swarmfit_forecasts.chances:Chances"),
    ]
