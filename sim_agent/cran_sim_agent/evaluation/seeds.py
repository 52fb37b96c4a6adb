"""Runs one job for each seed, in parallel. A job's result depends on its seed alone."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

Result = TypeVar("Result")


def for_each_seed(
    job: Callable[[int], Result], seeds: Sequence[int], workers: int | None, doing: str
) -> list[Result]:
    parallel = Parallel(min(workers or cpu_count(), len(seeds)), return_as="generator", batch_size=1)
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, redirect_stdout=False) as progress:
        return list(progress.track(parallel(map(delayed(job), seeds)), len(seeds), description=doing))
