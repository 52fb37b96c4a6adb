"""One run of `cran-xapp train`: train with a progress bar, write the files, and score what was written."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column, Table

from cran_xapp.control.controller import Controller
from cran_xapp.control.policies.features import FeatureSet
from cran_xapp.control.policies.models import load_model
from cran_xapp.ran.site import Site
from cran_xapp.sim.measure import Player, in_process, play, summarise
from cran_xapp.sim.scenario import Scenario
from cran_xapp.sim.world import DAY_S, World
from cran_xapp.training.export import save_model
from cran_xapp.training.run import Trained, settings_for, train

# Training draws its crowds from another generator, so it has seen none of these days.
DAY_SEEDS = range(9000, 9005)
# The oracle's cost grows with about the cube of the site, so a larger one gets one day in fewer epochs.
FULL_DAYS_RUS = 16
MIN_EPOCHS = 6
LOG_LINES = 10


def run_session(
    site: Site,
    paths: Mapping[str, Path],
    seed: int,
    preset: FeatureSet,
    steps: int | None,
    force: bool,
    as_json: bool,
) -> None:
    """`paths` says where each algorithm's model goes."""
    notes = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    models = []
    for algorithm, path in paths.items():
        started_s = time.perf_counter()
        trained = _train_with_progress(algorithm, site, seed, preset, steps, notes)
        save_model(trained.network, trained.contract, path, trained.training, force)
        took_s = round(time.perf_counter() - started_s, 1)
        models.append({"name": path.stem, "path": str(path), **trained.training, "took_s": took_s})
        notes.print(f"Wrote {path} ({path.stat().st_size / 1000:.0f} kB) after {took_s:.0f} s")
    worlds = _days(site)
    epochs = sum(world.epochs for world in worlds)
    notes.print(f"Scoring on {epochs} epochs of the simulated day scenario")
    scores = score_models(site, list(paths.values()), worlds)
    if as_json:
        print(json.dumps({"site": site.name, "epochs": epochs, "models": models, "scores": scores}))
    else:
        Console(markup=False, highlight=False).print(_table(scores))


def _train_with_progress(
    algorithm: str, site: Site, seed: int, preset: FeatureSet, steps: int | None, notes: Console
) -> Trained:
    settings = settings_for(algorithm, site, preset, steps)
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

        notes.print(f"Training {algorithm} for site {site.name} with seed {seed}")
        return train(algorithm, site, seed, preset, settings, on_step=on_step)


def _days(site: Site) -> list[World]:
    if len(site.rus) <= FULL_DAYS_RUS:
        return [World(site, Scenario(), seed) for seed in DAY_SEEDS]
    epochs = max(round(Scenario().epochs * (FULL_DAYS_RUS / len(site.rus)) ** 2), MIN_EPOCHS)
    return [World(site, Scenario(epochs=epochs, epoch_s=DAY_S / epochs), DAY_SEEDS[0])]


def score_models(site: Site, paths: Sequence[Path], worlds: Sequence[World]) -> dict[str, dict[str, Any]]:
    """By policy, PCHAC included, through the code behind `/decide`."""
    policies = {path.stem: load_model(path, [site]).policies[site.name] for path in paths}
    guarded, unguarded = (in_process(Controller(site, policies, guard)) for guard in (True, False))
    names = [*policies, "pchac"]
    players = {name: Player(name, guarded) for name in names}
    players |= {f"{name} unguarded": Player(name, unguarded) for name in names}
    runs = [play(world, players) for world in worlds]
    scores = {}
    for name in names:
        summary = summarise(runs, name)
        scores[name] = {
            "capture_no_guard": summarise(runs, f"{name} unguarded").capture,
            "capture": summary.capture,
            "avoidable_misses": summary.avoidable_misses,
            "overruled": summary.overruled,
        }
    return scores


def _table(scores: Mapping[str, Mapping[str, Any]]) -> Table:
    headings = ("Capture, no guard", "Capture", "Avoidable misses", "Overruled")
    caption = "Capture is the share of the oracle's gain in score over the baseline."
    table = Table("Policy", *(Column(each, justify="right") for each in headings), box=None, caption=caption)
    for name, figures in scores.items():
        table.add_row(name, *("n/a" if value is None else f"{value:.1%}" for value in figures.values()))
    return table
