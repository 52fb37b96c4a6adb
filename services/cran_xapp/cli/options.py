"""Options that commands of both programs take."""

from collections.abc import Iterable

import typer

from cran_xapp.errors import InputError, quoted


def key_values(assignments: Iterable[str] | None, option: str, example: str) -> dict[str, str]:
    """The values of a repeatable KEY=VALUE option."""
    values = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"{quoted(assignment)} has no value; write it as in {example}", option)
        values[key.strip()] = value.strip()
    return values


def show_notes(notes: Iterable[str]) -> None:
    """On standard error, so that they stay out of a result that is piped or JSON."""
    for note in notes:
        typer.echo(f"note: {note}", err=True)
