"""Runs a fit's independent jobs on the local cores. Results come in order, so no number depends on them."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed

JOBS_PER_PROCESS = 500  # fewer do not repay its start

Result = TypeVar("Result")
Track = Callable[[Iterable[Any], int, str], Iterable[Any]]  # shows progress: results, how many, and of what


def untracked(results: Iterable[Any], total: int, doing: str) -> Iterable[Any]:
    return results


def in_processes(job: Callable[..., Result], work: Iterable[Iterable[Any]], total: int) -> Iterable[Result]:
    """For many small jobs, which hold the GIL."""
    parallel = Parallel(max(min(cpu_count(), total // JOBS_PER_PROCESS), 1), return_as="generator")
    yield from parallel(delayed(job)(*each) for each in work)


def in_threads(job: Callable[[Any], Result], work: Iterable[Any], most: int) -> Iterable[Result]:
    """For jobs on large arrays. `most` bounds how many hold their memory at once."""
    yield from Parallel(min(cpu_count(), most), "threading", return_as="generator")(map(delayed(job), work))
