"""Writes a report's folder: one HTML page, the tables as CSV, and the settings that repeat it."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from cran_sim_agent.evaluation.plan import Plan
from cran_sim_agent.evaluation.tables import Table
from cran_xapp.errors import InputError
from cran_xapp.output import inert

PAGE, SETTINGS, TABLES = "report.html", "settings.json", "tables"
REPORTS = Path("reports")


class Figure(NamedTuple):
    name: str
    title: str
    plot: Any  # a plotly figure
    note: str = ""


class Chapter(NamedTuple):
    title: str
    parts: Sequence[str | Table | Figure]  # a string is a paragraph


@dataclass(frozen=True)
class Report:
    title: str
    plan: Plan
    chapters: Sequence[Chapter]

    @property
    def tables(self) -> list[Table]:
        return [part for chapter in self.chapters for part in chapter.parts if isinstance(part, Table)]


def check_folder(folder: Path | None, force: bool) -> None:
    """Fails before the run, rather than after it."""
    try:
        if folder and not force and (taken := [n for n in (PAGE, SETTINGS, TABLES) if (folder / n).exists()]):
            raise InputError(
                f"{folder / taken[0]} exists; choose another folder, or add --force to replace it", "--out"
            )
        target = (folder or REPORTS).absolute()
        TemporaryDirectory(dir=next(each for each in (target, *target.parents) if each.exists())).cleanup()
    except OSError as error:
        raise _unwritable(folder or REPORTS, error) from None


def write(report: Report, folder: Path | None) -> Path:
    """Returns the page's path. Without a folder, it takes a new one. Other files in it are left alone."""
    texts = {f"{TABLES}/{table.name}.csv": as_csv(table) for table in report.tables}
    texts |= {SETTINGS: report.plan.model_dump_json(indent=2) + "\n", PAGE: as_html(report)}
    try:
        folder = folder or _new_folder(report.plan.preset)
        (folder / TABLES).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as scratch:
            drafts = {name: Path(scratch, Path(name).name) for name in texts}
            for name, draft in drafts.items():
                draft.write_text(texts[name], "utf-8", newline="")
            for name, draft in drafts.items():
                draft.replace(folder / name)
    except OSError as error:
        raise _unwritable(folder or REPORTS, error) from None
    return folder / PAGE


def as_csv(table: Table) -> str:
    records, text = table.records(), io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(inert, records[0] if records else [column.key for column in table.columns]))
    writer.writerows(map(inert, record.values()) for record in records)
    return text.getvalue()


def as_html(report: Report) -> str:
    import jinja2
    from plotly.offline import get_plotlyjs

    template = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    ).from_string(files(__package__).joinpath("report.html.j2").read_text("utf-8"))
    parts = [part for chapter in report.chapters for part in chapter.parts]
    plots = {part.name: json.loads(part.plot.to_json()) for part in parts if isinstance(part, Figure)}
    settings = report.plan.model_dump_json(indent=2, exclude={"trace": {"load"}})
    return template.render(report=report, plots=plots, plotly=get_plotlyjs(), settings=settings)


def _new_folder(preset: str) -> Path:
    REPORTS.mkdir(exist_ok=True)
    folder = next(each for n in count(1) if not (each := REPORTS / f"{preset}-{n}").exists())
    folder.mkdir()
    return folder


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(f"cannot write to {folder}: {error.strerror}; choose another folder", "--out")
