"""Whose turn it is to switch, so that neighbours never sleep at once, each counting on the other."""

import numpy as np

from cran_xapp.control.policies.cell_rows import BARRED, PLANNED_ASLEEP
from cran_xapp.ran.jit import entry, inner
from cran_xapp.ran.model import Flags, Ints, Records, Singles


@entry
def take_turns(
    urge: Singles, fixed: Records, takers: Ints, ties: Ints, first_tie: Ints, room: int, states: Flags
) -> bool:
    """Switches the cells whose urge, for sleep if above 0 and else for waking, is the strongest around.

    A cell claims itself, its takers and the cells that the sleep rule ties it to, and switches unless a
    stronger urge claims itself or a taker. It is then barred from switching back. At most `room` more sleep.
    Returns whether any cell is still waiting for its turn.
    """
    asleep, barred, n_rus = states[PLANNED_ASLEEP], states[BARRED], len(urge)
    holder, goes = np.full(n_rus, -1, np.int32), np.zeros(n_rus, np.bool_)
    for ru in range(n_rus):
        tied = ties[first_tie[ru] : first_tie[ru + 1]]
        goes[ru] = not barred[ru] and (urge[ru] > 0) != asleep[ru] and (asleep[ru] or room > 0)
        for other in tied:
            goes[ru] &= asleep[ru] or not asleep[other]
        if goes[ru]:
            _claim(urge, fixed, holder, ru, ru)
            for other in takers[ru]:
                _claim(urge, fixed, holder, ru, other)
            for other in tied:
                _claim(urge, fixed, holder, ru, other)
    sleepers, waiting = 0, False
    for ru in range(n_rus):
        if goes[ru]:
            goes[ru] = holder[ru] == ru
            for other in takers[ru]:
                goes[ru] &= other < 0 or holder[other] == ru
            sleepers, waiting = sleepers + (goes[ru] and not asleep[ru]), waiting or not goes[ru]
    for _ in range(sleepers - room):
        weakest = -1
        for ru in range(n_rus):
            if goes[ru] and not asleep[ru] and (weakest < 0 or _stronger(urge, fixed, weakest, ru)):
                weakest = ru
        goes[weakest] = False
    for ru in range(n_rus):
        if goes[ru]:
            asleep[ru], barred[ru] = not asleep[ru], True
    return waiting


@inner
def _stronger(urge: Singles, fixed: Records, one: int, other: int) -> bool:
    own, rival = abs(urge[one]), abs(urge[other])
    return bool(own > rival or (own == rival and fixed[one].id_rank < fixed[other].id_rank))


@inner
def _claim(urge: Singles, fixed: Records, holder: Ints, ru: int, wanted: int) -> None:
    if wanted >= 0 and (holder[wanted] < 0 or _stronger(urge, fixed, ru, holder[wanted])):
        holder[wanted] = ru
