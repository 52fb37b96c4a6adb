"""Result tables, and how their cells read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from cran_sim_agent.evaluation.stats import Estimate

Cell = str | float | Estimate | None


class Column(NamedTuple):
    key: str  # in CSV and JSON, where shares run from 0 to 1
    heading: str
    spec: str = ""  # a number's format; none for text

    def text(self, cell: Cell) -> str:
        if cell is None:
            return "-"
        if isinstance(cell, str):
            return cell
        if not isinstance(cell, Estimate):
            return format(cell, self.spec)
        mean = format(cell.mean, self.spec)
        return (
            mean if cell.ci95 is None else f"{mean} ± {cell.ci95:{self.spec.lstrip('+z')}}".removesuffix("%")
        )


@dataclass(frozen=True)
class Table:
    name: str  # of its CSV file
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def texts(self) -> list[list[str]]:
        return [
            [column.text(cell) for column, cell in zip(self.columns, row, strict=True)] for row in self.rows
        ]

    def records(self) -> list[dict[str, str | float | None]]:
        """An estimate becomes two fields: its key, and its key with `_ci95`."""
        paired = {at for row in self.rows for at, cell in enumerate(row) if isinstance(cell, Estimate)}
        records: list[dict[str, str | float | None]] = [{} for _ in self.rows]
        for record, row in zip(records, self.rows, strict=True):
            for at, (column, cell) in enumerate(zip(self.columns, row, strict=True)):
                record[column.key], ci95 = cell if isinstance(cell, Estimate) else (cell, None)
                if at in paired:
                    record[f"{column.key}_ci95"] = ci95
        return records


def print_tables(heading: str, tables: Iterable[Table]) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    console.print(heading)
    for table in tables:
        shown = rich.table.Table(
            box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        for column in table.columns:
            shown.add_column(
                Text(column.heading), justify="right" if column.spec else "left", overflow="fold"
            )
        for row in table.texts():
            shown.add_row(*map(Text, row))
        console.print(f"\n{table.title}", style="bold")
        console.print(shown)
