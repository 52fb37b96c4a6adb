"""Runs one job for each seed, in parallel. A job's result depends on its seed alone."""

import random
import warnings
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pool:
    """The same worker processes serve every `map`."""

    def __init__(self, workers: int | None, seeds: Sequence[int]) -> None:
        # joblib takes the import of torch for a leak, and replaces the worker between jobs. Nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        self._seeds = seeds
        self._workers = min(workers or cpu_count(), len(seeds))

    def map(self, job: Callable[[Item], Result], items: Sequence[Item], doing: str) -> list[Result]:
        parallel = Parallel(self._workers, return_as="generator", batch_size=1)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
            results = parallel(map(delayed(job), items))
            return list(progress.track(results, len(items), description=f"{doing:24}"))

    def each_seed(self, job: Callable[[int], Result], doing: str) -> list[Result]:
        def seeded(seed: int) -> Result:
            # For a researcher's policy that draws from the global generators.
            random.seed(seed)
            np.random.seed(seed % 2**32)  # noqa: NPY002
            return job(seed)

        return self.map(seeded, self._seeds, doing)
