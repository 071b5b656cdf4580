"""Data source `geomagnetic`: feature maps of a magnetic survey, labelled by how well tracks can be matched."""

from swarmfit import Plugin, hookimpl


@hookimpl
def swarmfit_sources() -> list[Plugin]:
    summary = "Maps of a magnetic survey, labelled by their suitability for navigation"
    return [Plugin("geomagnetic", summary, "swarmfit_geomagnetic.source:GeomagneticSource")]
