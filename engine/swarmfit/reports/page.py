"""Sentences and tables, held once and shown in the terminal, a notebook or a report."""

import io
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from swarmfit.contracts.sheet import Cell, Sheet


def shown(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return "-" if cell is None else cell
    if isinstance(cell, int) or 1000 <= abs(cell) < 1e9:
        return f"{cell:,.0f}"
    return f"{cell:.6g}" if 0.999 < cell < 1 else f"{cell:.4g}"


@dataclass
class Page:
    title: str
    parts: list[str | Sheet] = field(default_factory=list)

    @property
    def sheets(self) -> list[Sheet]:
        return [part for part in self.parts if isinstance(part, Sheet)]

    def text(self, width: int = 120) -> str:
        from rich import box
        from rich.console import Console
        from rich.table import Column, Table
        from rich.text import Text

        console = Console(file=(output := io.StringIO()), width=width, color_system=None, force_jupyter=False)
        for part in [self.title, *self.parts]:
            if isinstance(part, str):
                console.print(Text(part), soft_wrap=True)
                continue
            columns = [
                Column(Text(name), justify="left" if word else "right", overflow="fold")
                for name, word in zip(part.header, part.worded, strict=True)
            ]
            table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
            for row in part.rows:
                table.add_row(*(Text(shown(cell)) for cell in row))
            console.print(Text(f"\n{part.title}"), table, Text(), sep="\n")
        lines = "\n".join(line.rstrip() for line in output.getvalue().splitlines())
        return lines.replace("\n\n\n", "\n\n").strip("\n")

    def html(self) -> str:
        return render("page.html", page=self)


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


@cache
def _templates() -> Any:
    from jinja2 import Environment, PackageLoader

    environment = Environment(
        loader=PackageLoader("swarmfit.reports"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["shown"] = shown
    return environment
