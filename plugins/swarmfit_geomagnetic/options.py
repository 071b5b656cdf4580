"""The keys of `[data]` for a magnetic survey."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from swarmfit import Options

MapName = Literal["gradient", "gabor", "raw", "slope", "curvature", "structure"]


class GeomagneticOptions(Options):
    maps: tuple[MapName, ...] = Field(("gradient",), min_length=1)
    """The kinds of feature map, whose channels are stacked in this order. gradient: along and across the track (two
    channels). gabor: the energy of waves along the track. raw: the field less its median. slope: the steepness.
    curvature: how the gradient turns along the track. structure: the structure tensor's eigenvalues (two channels)."""
    noise: float = Field(5, gt=0)
    """The magnetometer's noise as a standard deviation, in the field's unit (usually nT)."""
    track: int = Field(8, ge=2)
    """The cells in a track that is matched against the map."""
    threshold: float = Field(0.8, gt=0, lt=1)
    """The matching probability from which an area is suitable."""
    draws: int = Field(4, ge=4, le=1000)
    """Noisy copies of each track that estimate the matching probability."""
    headings: tuple[Annotated[float, Field(ge=0, lt=360)], ...] = Field((0, 30, 60, 90, 120, 150), min_length=1)
    """In degrees clockwise from the grid's north."""
    window: int = Field(20, ge=6, le=64)
    """The side of an area, in cells."""
    stride: int = Field(10, ge=1)
    """The distance between the centres of areas, in cells."""
    cell: float | None = Field(None, gt=0)
    """The side of a cell in metres. By default a grid's own, or about half the spacing of a survey's lines."""
    units: Literal["degrees", "metres", "web-mercator"] | None = None
    """Of the coordinates, where the file does not say. By default degrees if they could be a survey's, else metres."""
    missing: float | None = None
    """A value of the field that means "no data", besides the one that the file declares."""
    columns: tuple[str, str, str] | None = None
    """For scattered points: the names of the east coordinate, the north coordinate and the field."""
    table: dict[str, Any] = Field(default_factory=dict)
    """For scattered points: options of the `table` source, which reads their file, such as { decimal = "," }."""

    @model_validator(mode="after")
    def _track_fits(self) -> Self:
        if self.track > self.window:
            raise ValueError(f"a track of {self.track} cells does not fit a window of {self.window}; shorten it")
        return self
