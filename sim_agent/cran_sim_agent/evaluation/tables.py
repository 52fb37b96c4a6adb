"""Result tables, and how their cells read."""

import io
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import rich.box
import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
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
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal with no ± still gets its table
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    console.print(heading)
    for table in tables:
        console.print(f"\n{table.title}", style="bold")
        texts = table.texts()
        for count, block in enumerate(_blocks(table, console.width)):
            shown = rich.table.Table(
                box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
            )
            for column in (table.columns[at] for at in block):
                shown.add_column(
                    Text(column.heading), justify="right" if column.spec else "left", overflow="fold"
                )
            for row in texts:
                shown.add_row(*(Text(row[at]) for at in block))
            console.print(Padding(shown, (1 if count else 0, 0, 0, 0), expand=False))


def _blocks(table: Table, width: int) -> list[list[int]]:
    """The columns, in as many blocks as a narrow terminal needs. Each repeats the text columns."""
    widths = [
        2 + max(map(cell_len, [*column.heading.splitlines(), *texts]))
        for column, *texts in zip(table.columns, *table.texts(), strict=True)
    ]
    keys = [at for at, column in enumerate(table.columns) if not column.spec]
    blocks = [list(keys)]
    for at in (at for at, column in enumerate(table.columns) if column.spec):
        if blocks[-1] != keys and sum(widths[each] for each in (*blocks[-1], at)) > width + 2:
            blocks.append(list(keys))
        blocks[-1].append(at)
    return blocks
