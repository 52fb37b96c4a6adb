"""Many sites stepped together, as two tasks: one row for each cell that may sleep, and one for each site
that has a choice of knobs. All rows of a task share one network."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from cran_xapp.control.policies.cell_rows import CELL_FEATURES
from cran_xapp.control.policies.contract import CellContract, Levels
from cran_xapp.ran.model import Flags, Floats, Singles
from cran_xapp.ran.site import Config
from cran_xapp.training.courses import EPISODE_EPOCHS, Course, drawn_weights
from cran_xapp.training.playthrough import Playthrough, softened
from cran_xapp.training.task import Feedback, Task

REWARD_SCALE = 0.5
# A loss of more sleeps than this counts by its logarithm, or hopeless actions would take up the network.
KNEE = 10.0


def tasks_of(contract: CellContract) -> list[Task]:
    (cell_width, site_width), (splits, *levels) = contract.widths, contract.levels
    return [
        Task(torch.ones(cell_width), (), ((0.0, 1.0),)),
        Task(torch.ones(site_width), (len(splits),), tuple(levels)),
    ]


class Arena:
    def __init__(self, courses: Sequence[Course], contract: CellContract, seed: int) -> None:
        self.contract, self.tasks = contract, tasks_of(contract)
        self._courses, self._rng = courses, np.random.default_rng(seed)
        sites = [course.controller.site for course in courses]
        self._cells = [np.array(site.sleep_rule.candidates, np.intp) for site in sites]
        self._tuned = [at for at, site in enumerate(sites) if max(Levels.of(site.limits).sizes) > 1]
        self._spans = list(pairwise(np.cumsum([0, *map(len, self._cells)]).tolist()))
        self._runs = [self._start(course) for course in courses]
        for run in self._runs:
            # So that they do not all end together.
            run.epochs_left = int(self._rng.integers(run.epochs_left)) + 1
        self.observations, self.mean_score = self._observe(), 0.0

    def _start(self, course: Course) -> Playthrough:
        site, rng = course.controller.site, self._rng
        weights = drawn_weights(site, rng) if self.contract.preferences else None
        run = Playthrough(course.controller, *course.draw(rng), weights)
        run.epochs_left = min(run.epochs_left, EPISODE_EPOCHS)
        return run

    def _observe(self) -> list[Tensor]:
        cells = [run.observation.cells[rus] for run, rus in zip(self._runs, self._cells, strict=True)]
        sites: Singles = np.array([run.observation.site for run in self._runs])
        return [torch.from_numpy(np.concatenate(cells)), torch.from_numpy(sites[self._tuned])]

    def step(self, actions: Sequence[Tensor]) -> list[Feedback]:
        """Takes 1 for each cell that wishes to sleep, and each site's knobs as an index into their levels.

        Of the cells that would switch together with a neighbour, one is drawn, and the others wait. A cell
        that waits, or that the sleep rule holds, is judged as if it had switched, and its episode ends.
        """
        wishes, levels = actions[0].numpy().astype(np.bool_), self.contract.levels
        picks = np.zeros((len(self._runs), len(levels)), np.intp)
        picks[self._tuned] = np.column_stack(np.unravel_index(actions[1].numpy(), levels.sizes))
        cell_parts, knob_parts, scores, ordered = [], [], [], []
        for run, rus, (start, end), own in zip(self._runs, self._cells, self._spans, picks, strict=True):
            wished = np.zeros(len(run.observation.cells), np.bool_)
            wished[rus] = wishes[start:end]
            run.plan.take_turns((wished - np.float32(0.5)) * (1 + self._rng.random(len(wished), np.float32)))
            knobs = levels.within(run.world.site.limits, own.tolist())
            credit = run.credit(wished, knobs)
            cell_parts.append(credit.cells[rus])
            ordered.append(run.plan.asleep_flags[rus])
            knob_parts.append(credit.knobs)
            scores.append(run.play(Config(*knobs, run.plan.close())).outcome.score)
        self.mean_score = float(np.mean(scores))
        after, shares = self._observe(), np.array([run.shares for run in self._runs])
        ended = np.array([run.epochs_left == 0 for run in self._runs])
        for at in np.flatnonzero(ended).tolist():
            self._runs[at] = self._start(self._courses[at])
        self.observations, counts = self._observe(), list(map(len, self._cells))
        waited = np.concatenate(ordered) != wishes
        _as_if_switched(after[0].numpy(), waited, wishes[waited])
        return [
            _feedback(
                np.concatenate(cell_parts), shares.repeat(counts, 0), after[0], ended.repeat(counts) | waited
            ),
            _feedback(np.array(knob_parts)[self._tuned], shares[self._tuned], after[1], ended[self._tuned]),
        ]


def _as_if_switched(cells: Singles, rows: Flags, asleep: Flags) -> None:
    """The other features describe a cell's choice, and so hardly depend on its own state."""
    column = CELL_FEATURES.index
    cells[rows, column("planned_asleep")] = cells[rows, column("measured_asleep")] = asleep
    cells[rows, column("measured_load")] = cells[rows, column("load")] * ~asleep


def _feedback(parts: Floats, shares: Floats, after: Tensor, ended: Flags) -> Feedback:
    size = np.abs((parts * shares).sum(axis=1, keepdims=True)) + 1e-9
    parts = REWARD_SCALE * parts * softened(size, KNEE) / size
    reward = (parts * shares).sum(axis=1)
    return Feedback(torch.tensor(reward).float(), torch.tensor(parts).float(), after, torch.tensor(ended))
