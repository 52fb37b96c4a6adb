"""Options that commands of both programs take."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from cran_xapp.errors import InputError, quoted

MAX_SECONDS = 86_400

ForceOption = Annotated[bool, typer.Option("--force", help="Replace a file that exists.")]
CountersArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="Counters by time and cell, as files or folders: CSV, Excel, Parquet, 3GPP XML or VES JSON.",
    ),
]
CsvOption = Annotated[
    list[str] | None,
    typer.Option(
        "--csv",
        metavar="KEY=VALUE",
        help="How to read them: time=, cell=, load= or users=COLUMN, load=USED/AVAILABLE, unit=percent, "
        "period=15min, time_zone=, date_order=dmy, encoding=, sheet=. Repeatable.",
    ),
]
FromOption = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="The first interval, as in 2026-03-14T06:00.")
]
ToOption = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Stop before this time.")]
PairCellsOption = Annotated[
    bool, typer.Option("--pair-cells", help="Give RUs with no counters of their own the file's other cells.")
]


def option(flag: str, meaning: str, **more: Any) -> Any:
    """An option that is also an environment variable: `--no-guard` is CRAN_XAPP_NO_GUARD."""
    variable = "CRAN_XAPP_" + flag.removeprefix("--").replace("-", "_").upper()
    return typer.Option(flag, envvar=variable, help=meaning, **more)


def seconds_check(flag: str, least: float) -> Callable[[float | None], float | None]:
    def check(value: float | None) -> float | None:
        if value is not None and not least <= value <= MAX_SECONDS:  # NaN fails this too
            raise InputError(f"give seconds from {least:g} to {MAX_SECONDS}, not {value:g}", flag)
        return value

    return check


def key_values(assignments: Iterable[str] | None, option: str, example: str) -> dict[str, str]:
    """The values of a repeatable KEY=VALUE option."""
    values = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"{quoted(assignment)} has no value; write it as in {example}", option)
        values[key.strip()] = value.strip()
    return values


def comma_separated(values: Iterable[str] | None) -> list[str]:
    """The names in an option that may be repeated, list several, or both."""
    return [name.strip() for each in values or () for name in each.split(",") if name.strip()]


def check_out(out: Path | None, *inputs: Path | None, option: str = "--out") -> None:
    if out and any(out.resolve() == source.resolve() for source in inputs if source):
        raise InputError(f"{out} is an input; choose another name", option)


def check_users_per_load(users_per_load: float | None) -> None:
    if users_per_load is not None and not 0 < users_per_load <= 10_000:
        raise InputError(f"should be above 0 and at most 10,000, not {users_per_load:g}", "--users-per-load")


def show_notes(notes: Iterable[str]) -> None:
    """On standard error, so that they stay out of a result that is piped or JSON."""
    for note in notes:
        typer.echo(f"note: {note}", err=True)


def read_token(token: str | None, path: Path | None) -> str | None:
    if path is not None:
        if token is not None:
            raise InputError("give a token or --token-file, not both")
        try:
            token = path.read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(f"cannot read the token file {path}: {error.strerror}") from None
    if token is None:
        return None
    token = token.strip()
    if not token or not all("!" <= char <= "~" for char in token):
        raise InputError("the token should be one word of ASCII; make one with `openssl rand -hex 32`")
    return token
