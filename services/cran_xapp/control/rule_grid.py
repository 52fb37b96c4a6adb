"""The vendors' layer rule as a yardstick: the pairs of loads to try, and the best of them in hindsight."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

from cran_xapp.control.policies.rules import LayerRule
from cran_xapp.ran.settings import Thresholds
from cran_xapp.ran.site import Site

SLEEP_BELOW = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4)
WAKE_ABOVE = (0.1, 0.15, 0.2, 0.3, 0.4, 0.6)
# It harms nobody, so some pair is always within the limit.
NEVER_SLEEP = Thresholds(sleep_below=0, wake_above=0)


class Tried(Protocol):
    @property
    def power_w(self) -> float: ...

    @property
    def harmed_share(self) -> float: ...


Trial = TypeVar("Trial", bound=Tried)


def threshold_pairs(site: Site) -> list[Thresholds]:
    grid = (
        Thresholds(sleep_below=low, wake_above=high)
        for low in SLEEP_BELOW
        for high in WAKE_ABOVE
        if low < high
    )
    return list(dict.fromkeys((NEVER_SLEEP, site.threshold, *grid)))


def pair_name(pair: Thresholds) -> str:
    return f"sleep below {pair.sleep_below:g}, wake above {pair.wake_above:g}"


def layer_rule(site: Site, pair: Thresholds) -> LayerRule:
    return LayerRule(site.model_copy(update={"threshold": pair}))


def thriftiest(trials: Iterable[Trial], most_harmed_share: float) -> Trial:
    return min(
        (each for each in trials if each.harmed_share <= most_harmed_share), key=lambda each: each.power_w
    )
