"""A set of small numbers for compiled code, which is filled, walked and emptied in time with its size."""

from typing import TypeAlias

import numpy as np

from cran_xapp.ran.jit import allocating, inlined, inner
from cran_xapp.ran.model import Index, Ints

# Row 0 has the members in the order of their coming, and their count last. Row 1 flags them.
Worklist: TypeAlias = Ints


@allocating
def new_worklist(size: int) -> Worklist:
    return np.zeros((2, size + 1), np.int32)


@inner
def push(worklist: Worklist, item: Index) -> None:
    if not worklist[1, np.uint32(item)]:
        last = worklist.shape[1] - 1
        worklist[1, np.uint32(item)], worklist[0, np.uint32(worklist[0, last])] = 1, item
        worklist[0, last] += 1


@inlined
def members(worklist: Worklist) -> Ints:
    return worklist[0, : worklist[0, -1]]


@inner
def empty(worklist: Worklist) -> None:
    for item in members(worklist):
        worklist[1, np.uint32(item)] = 0
    worklist[0, -1] = 0
