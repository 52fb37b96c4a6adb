"""Means over seeds, with 95% intervals."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

NORMAL_95 = 1.96


class Estimate(NamedTuple):
    mean: float
    ci95: float | None  # the interval's half-width; one seed gives none

    @property
    def surely_positive(self) -> bool:
        return self.mean > (self.ci95 or 0) + 1e-9

    @property
    def surely_negative(self) -> bool:
        return Estimate(-self.mean, self.ci95).surely_positive


def estimate(by_seed: ArrayLike, factor: float | None = None) -> Estimate:
    """`factor` replaces Student's t. For a paired difference, pass the differences."""
    values = np.asarray(by_seed, float)
    if len(values) < 2:
        return Estimate(float(values.mean()), None)
    error = float(values.std(ddof=1)) / math.sqrt(len(values))
    return Estimate(float(values.mean()), (factor or float(stdtrit(len(values) - 1, 0.975))) * error)


def ratio(numerators: ArrayLike, denominators: ArrayLike) -> Estimate | None:
    """The ratio of two means, by the delta method. None unless the denominator is positive."""
    above, below = np.asarray(numerators, float), np.asarray(denominators, float)
    if below.mean() <= 1e-12:
        return None
    value = float(above.mean() / below.mean())
    return Estimate(value, estimate((above - value * below) / below.mean()).ci95)
