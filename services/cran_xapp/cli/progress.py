"""Progress of a long run, as plain lines that suit a terminal, a log and a result printed between them."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from time import monotonic
from typing import TypeVar

import typer

EVERY_S = 5.0

Item = TypeVar("Item")


def tracked(items: Iterable[Item], total: int, doing: str) -> Iterator[Item]:
    """A short run shows nothing, and a long one at most a line for each hundredth."""
    began_s = shown_s = monotonic()
    shown = 0
    for done, item in enumerate(items, 1):
        now_s = monotonic()
        if done == 1:  # it may have waited for the kernel to compile
            began_s = shown_s = now_s
        if done < total and now_s - shown_s >= EVERY_S and done - shown >= total / 100:
            left = timedelta(seconds=round((now_s - began_s) * (total - done) / (done - 1)))
            typer.echo(f"{doing}: {done:,} of {total:,}, about {left} left", err=True)
            shown_s, shown = now_s, done
        yield item
