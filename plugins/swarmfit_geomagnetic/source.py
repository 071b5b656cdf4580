"""The `geomagnetic` source: a survey in, one row for each area and heading out."""

from pathlib import Path

import numpy as np

from swarmfit import Array, Source, Table
from swarmfit_geomagnetic.maps import feature_maps
from swarmfit_geomagnetic.matching import matching_probability
from swarmfit_geomagnetic.options import GeomagneticOptions
from swarmfit_geomagnetic.survey import Survey
from swarmfit_geomagnetic.windows import cut_windows

POINT_SUFFIXES = {".csv", ".tsv", ".xyz", ".xlsx", ".parquet", ".gz", ".bz2", ".xz", ".zip"}
TEXT_SUFFIXES = {".txt", ".dat", ".asc"}
"""These may be points, or a grid in ESRI's or Surfer's text."""
LOPSIDED = 0.05
SOFTNESS = 0.06
"""A matching probability this far above the threshold is graded 0.73."""


class GeomagneticSource(Source):
    """Feature maps of a magnetic survey, labelled by simulated track matching."""

    Options = GeomagneticOptions
    layout_options = ("units", "columns", "table")
    draws = True

    def read(self, path: Path, part: str | None = None, answers: bool = True) -> Table:
        options = self.options
        self._survey, notes = self.read_survey(path, part)
        windows = cut_windows(path, self._survey, options)
        x, y = self._survey.position(*windows.centres.T)
        columns = {"x": x, "y": y, "heading": windows.headings, "map": feature_maps(windows.values, options)}
        notes.append(
            f"{len(x) // len(options.headings):,} areas of {options.window} x {options.window} cells of "
            f"{self._cell():.4g} m are clear of no-data."
        )
        if not answers:
            return Table(columns, tuple(notes), inputs=("map",))

        probability = matching_probability(windows.values, options, self.jobs)
        suitable = probability >= options.threshold
        # The small step keeps a probability that equals the threshold on the suitable side.
        grade = 0.5 + np.tanh((probability - options.threshold + 1e-6) / (2 * SOFTNESS)) / 2
        return Table(
            columns | {"probability": probability, "suitable": suitable.astype(float)},
            (*notes, *_balance(suitable.mean(), probability)),
            inputs=("map",),
            predict=("suitable",),
            task="classification",
            soft=grade,
            spans=windows.spans,
        )

    def draw(self, table: Table, predictions: Array, picture: Path) -> None:
        from swarmfit_geomagnetic.picture import draw_headings

        suitable = predictions[:, -1] > 0.5
        draw_headings(self._survey, table, suitable, self.options.stride * self._cell(), picture)

    def _cell(self) -> float:
        return self.options.cell or self._survey.metres[1]

    def read_survey(self, path: Path, part: str | None = None) -> tuple[Survey, list[str]]:
        if _holds_points(path):
            from swarmfit_geomagnetic.points import read_points

            return read_points(path, part, self.options, self.read_with)
        from swarmfit_geomagnetic.grids import read_grid

        return read_grid(path, part, self.options)


def _holds_points(path: Path) -> bool:
    if path.suffix.lower() not in TEXT_SUFFIXES:
        return path.suffix.lower() in POINT_SUFFIXES
    from swarmfit_geomagnetic.grids import is_grid

    return not is_grid(path)


def _balance(share: float, probability: Array) -> list[str]:
    notes = [f"The labels come from simulated matching, not from flights; {share:.0%} are suitable."]
    if min(share, 1 - share) < LOPSIDED:
        advice = "Lower `noise` or `threshold`, or raise `track`" if share < 0.5 else "Raise `noise` or `threshold`"
        notes.append(
            f"Nearly all labels are in one class, which leaves little to learn. {advice}; "
            f"the median matching probability is {np.median(probability):.2f}."
        )
    return notes
