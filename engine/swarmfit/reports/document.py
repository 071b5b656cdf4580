"""Writes a self-contained HTML report, with its figures as SVG and PNG and its tables as CSV and LaTeX."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from swarmfit.data.writing import write_csv
from swarmfit.reports.latex import latex
from swarmfit.reports.page import Page, render
from swarmfit.runs.storage import replacing

Drawing = Callable[[Axes], object]

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#7b3294"]  # colour-blind safe
CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "PingFang SC",
    "SimHei",
    "WenQuanYi Zen Hei",
)


class Chapter(NamedTuple):
    page: Page
    drawings: Mapping[str, Drawing]
    prefix: str = ""
    """Starts the names of its files."""


def write_report(folder: Path, sections: Iterable[Chapter], settings: list[str], versions: dict[str, str]) -> Path:
    shown = []
    for page, drawings, prefix in sections:
        for sheet in page.sheets:
            (folder / "tables").mkdir(exist_ok=True)
            with (folder / "tables" / f"{prefix}{sheet.name}.csv").open("wb") as file:
                write_csv({name: [row[index] for row in sheet.rows] for index, name in enumerate(sheet.header)}, file)
            (folder / "tables" / f"{prefix}{sheet.name}.tex").write_text(latex(sheet), encoding="utf-8")
        pictures = {name: _draw(drawing, folder / "figures", prefix + name) for name, drawing in drawings.items()}
        shown.append({"page": page, "pictures": pictures})
    with replacing(folder / "report.html") as file:
        file.write(render("report.html", sections=shown, settings=settings, versions=versions).encode())
    return folder / "report.html"


@cache
def _style() -> Any:
    return {
        "font.family": ["DejaVu Sans", *(name for name in CHINESE_FONTS if name in get_font_names()), "sans-serif"],
        "font.size": 9,
        "text.parse_math": False,  # a column's name is text, whatever dollar signs it has
        "svg.fonttype": "none",  # the browser then finds a font for any script
        "svg.hashsalt": "swarmfit",
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "grid.alpha": 0.25,
        "legend.frameon": False,
    }


def log_axis(axes: Axes, which: str, values: Any, always: bool = False) -> None:
    """Use a log scale where positive values span more than a decade. Its labels need no mathtext, which is slow."""
    low, high = min(values, default=0), max(values, default=0)
    if low > 0 and (always or high > 10 * low):
        getattr(axes, f"set_{which}scale")("log")
        axis = getattr(axes, f"{which}axis")
        axis.set_major_formatter(lambda value, _: f"{value:g}")
        axis.set_label_text(f"{axis.get_label_text()} (log scale)")
        axis.set_minor_locator(NullLocator())
        if high < 100 * low:
            axis.set_major_locator(MaxNLocator(6) if high < 6 * low else LogLocator(subs=(1, 2, 5)))


def _draw(drawing: Drawing, folder: Path, name: str) -> str:
    folder.mkdir(exist_ok=True)
    with matplotlib.rc_context(_style()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((5.6, 3.6))
        drawing(figure.add_axes((0.15, 0.14, 0.82, 0.77)))
        figure.savefig(folder / f"{name}.png", dpi=150, pil_kwargs={"compress_level": 1})
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    (folder / f"{name}.svg").write_bytes(svg.getvalue())
    return base64.b64encode(svg.getvalue()).decode()
