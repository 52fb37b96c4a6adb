"""One run of `cran-xapp train`: train with a progress bar, write the files, and score what was written."""

import json
import math
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from cran_xapp.control.policies import Policy
from cran_xapp.control.policies.models import load_model, shipped_dir
from cran_xapp.ran.site import Site
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.scenario import Scenario
from cran_xapp.sim.trace import Trace
from cran_xapp.sim.world import World
from cran_xapp.training.courses import Course, mixed_courses, own_courses
from cran_xapp.training.export import save_model
from cran_xapp.training.run import OnStep, Trained, settings_for, train, train_as_paper
from cran_xapp.training.scoring import score_policies, score_table
from cran_xapp.training.task import Budget

# Training draws its seeds from another range, so it has seen none of these runs.
SCORING_SEEDS = range(9000, 9005)
# The oracle's cost grows with the square of the site or more, so a larger one is scored on fewer epochs.
SCORED_RU_PAIRS, MIN_EPOCHS, MAX_EPOCHS = 1_000_000, 6, 480
LOG_LINES = 10


@dataclass(frozen=True)
class Job:
    site: Site | None  # None is the generated sites; with `paper`, the reference site
    scenario: Scenario
    trace: Trace | None
    paper: bool
    adapt: bool
    seed: int
    steps: int | None
    gamma: float | None

    @cached_property
    def courses(self) -> list[Course]:
        return own_courses(self.site, self.scenario, self.trace) if self.site else mixed_courses(self.seed)

    def train(self, algorithm: str, settings: Budget, on_step: OnStep) -> Trained:
        if self.paper:
            return train_as_paper(
                algorithm, self.site or reference_site(), settings, self.seed, None, on_step
            )
        return train(algorithm, self.courses, settings, self.seed, self.adapt, on_step)


def run_session(job: Job, paths: Mapping[str, Path], force: bool, as_json: bool) -> None:
    """`paths` says where each algorithm's model goes."""
    notes = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    site, models = job.site or reference_site(), []
    policies: dict[str, Policy] = {}
    for algorithm, path in paths.items():
        if job.adapt:
            shipped = load_model(shipped_dir() / f"{algorithm}.onnx", [site])
            policies[f"shipped {algorithm}"] = shipped.policies[site.name]
        started_s = time.perf_counter()
        trained = _train_with_progress(algorithm, job, notes)
        training = trained.training | ({"site": site.name} if job.site else {})
        save_model(trained.network, trained.contract, path, training, force)
        took_s = round(time.perf_counter() - started_s, 1)
        models.append({"name": path.stem, "path": str(path), **training, "took_s": took_s})
        notes.print(f"Wrote {path} ({path.stat().st_size / 1000:.0f} kB) after {took_s:.0f} s")
        policies[path.stem] = load_model(path, [site]).policies[site.name]
    worlds = _unseen_runs(site, job)
    epochs = sum(world.epochs for world in worlds)
    notes.print(f"Scoring on {epochs} simulated epochs of site {site.name}")
    scores = score_policies(site, policies, worlds)
    if as_json:
        figures = {name: asdict(each) for name, each in scores.items()}
        print(json.dumps({"site": site.name, "epochs": epochs, "models": models, "scores": figures}))
    else:
        Console(markup=False, highlight=False).print(score_table(scores))


def _train_with_progress(algorithm: str, job: Job, notes: Console) -> Trained:
    settings = settings_for(algorithm, job.paper, job.adapt, steps=job.steps, gamma=job.gamma)
    columns = (TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(*columns, console=notes, refresh_per_second=2, disable=not notes.is_terminal) as progress:
        bar, done = progress.add_task(algorithm, total=settings.steps), count(1)
        recent: list[float] = []

        def on_step(mean_score: float) -> None:
            step = next(done)
            recent.append(mean_score)
            progress.advance(bar)
            if len(recent) == math.ceil(settings.steps / LOG_LINES):
                status = f"{algorithm}: step {step:,} of {settings.steps:,}, "
                status += f"mean score {sum(recent) / len(recent):.3f} while exploring"
                recent.clear()
                progress.update(bar, description=status)
                if not notes.is_terminal:
                    notes.print(status)

        where = (
            f"site {job.site.name}" if job.site else "the reference site" if job.paper else "generated sites"
        )
        notes.print(f"{'Adapting' if job.adapt else 'Training'} {algorithm} on {where} with seed {job.seed}")
        return job.train(algorithm, settings, on_step)


def _unseen_runs(site: Site, job: Job) -> list[World]:
    """Whole runs where they are affordable; else one, in longer epochs or over the start of the trace."""
    affordable = min(max(SCORED_RU_PAIRS // len(site.rus) ** 2, MIN_EPOCHS), MAX_EPOCHS)
    first = World(site, job.scenario, SCORING_SEEDS[0], job.trace)
    if first.epochs <= affordable:
        seeds = SCORING_SEEDS[1 : affordable // first.epochs]
        return [first, *(World(site, job.scenario, seed, job.trace) for seed in seeds)]
    coarser = {"epochs": affordable, "epoch_s": min(first.epoch_s * first.epochs, 86_400) / affordable}
    return [World(site, job.scenario.model_copy(update=coarser), SCORING_SEEDS[0], job.trace)]
