"""Replay memory, uniform or prioritized (Schaul and others, 2016, in its proportional form)."""

import torch
from torch import Tensor

# Keeps a transition that is fitted perfectly from never being drawn again.
MIN_ERROR = 0.01


class Replay:
    """The last `capacity` rows of a few columns."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._added = capacity, 0
        self._columns: list[Tensor] = []

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def __getitem__(self, rows: Tensor) -> list[Tensor]:
        return [column.index_select(0, rows) for column in self._columns]

    def add(self, *columns: Tensor) -> Tensor:
        """Returns the rows that they took."""
        if not self._columns:
            self._columns = [column.new_empty((self._capacity, *column.shape[1:])) for column in columns]
        rows = (self._added + torch.arange(len(columns[0]))) % self._capacity
        for stored, new in zip(self._columns, columns, strict=True):
            stored[rows] = new
        self._added += len(rows)
        return rows

    def sample(self, count: int) -> list[Tensor]:
        return self[torch.randint(len(self), (count,))]


class PrioritizedReplay(Replay):
    """Draws a row in proportion to its last error to the power `alpha`."""

    def __init__(self, capacity: int, alpha: float) -> None:
        super().__init__(capacity)
        self._alpha, self._highest = alpha, 1.0
        self._priority = torch.zeros(capacity, dtype=torch.float64)

    def add(self, *columns: Tensor) -> Tensor:
        rows = super().add(*columns)
        self._priority[rows] = self._highest
        return rows

    def draw(self, batches: int, count: int, beta: float) -> list[tuple[Tensor, Tensor]]:
        """Batches of rows, with importance weights up to 1 that undo the bias fully at a `beta` of 1."""
        running = self._priority[: len(self)].cumsum(0)
        marks = (torch.arange(count) + torch.rand(batches, count, dtype=torch.float64)) / count * running[-1]
        rows = torch.searchsorted(running, marks).clamp(max=len(self) - 1)
        weights = self._priority[rows] ** -beta
        return list(zip(rows, (weights / weights.amax(1, keepdim=True)).float(), strict=True))

    def update(self, rows: Tensor, errors: Tensor) -> None:
        priority = (errors.detach().abs().double() + MIN_ERROR) ** self._alpha
        self._priority[rows] = priority
        self._highest = max(self._highest, float(priority.max()))
