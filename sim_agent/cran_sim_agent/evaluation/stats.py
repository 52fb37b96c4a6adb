"""Means over seeds, with 95% intervals."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cran_xapp.ran.model import Floats

NORMAL_95 = 1.96
# Student's t at 97.5%, for 1 to 10 degrees of freedom.
_STUDENT_95 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


class Estimate(NamedTuple):
    mean: float
    ci95: float | None  # the interval's half-width; one seed gives none

    @property
    def surely_positive(self) -> bool:
        return self.mean > (self.ci95 or 0) + 1e-9

    @property
    def surely_negative(self) -> bool:
        return Estimate(-self.mean, self.ci95).surely_positive


def student_95(degrees: int) -> float:
    if degrees <= len(_STUDENT_95):
        return _STUDENT_95[degrees - 1]
    return NORMAL_95 + 2.372 / degrees + 3.05 / degrees**2  # within 0.001 of the true value


def estimate(by_seed: ArrayLike, factor: float | None = None) -> Estimate:
    """`factor` replaces Student's t. For a paired difference, pass the differences."""
    values = np.asarray(by_seed, float)
    if len(values) < 2:
        return Estimate(float(values.mean()), None)
    error = float(values.std(ddof=1)) / math.sqrt(len(values))
    return Estimate(float(values.mean()), (factor or student_95(len(values) - 1)) * error)


def ratio(numerators: ArrayLike, denominators: ArrayLike) -> Estimate | None:
    """The ratio of two means, by the delta method. None unless the denominator is positive."""
    above, below = np.asarray(numerators, float), np.asarray(denominators, float)
    if below.mean() <= 1e-12:
        return None
    value = float(above.mean() / below.mean())
    return Estimate(value, estimate((above - value * below) / below.mean()).ci95)


def undominated(objectives: Floats) -> list[int]:
    """The rows that no other row matches in every column and beats in one. More is better."""
    return [
        at
        for at, row in enumerate(objectives)
        if not ((objectives >= row).all(axis=1) & (objectives > row).any(axis=1)).any()
    ]
