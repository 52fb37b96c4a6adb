"""The actions of a learned policy, in training and in service."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

from cran_xapp.control.policies.pchac import PAPER_MAX_ASLEEP
from cran_xapp.ran.site import Config, Site


class ActionGrid:
    """An action is an index into `shape`, in C order: sleep choice, split, TDD ratio, offload level.

    A sleep choice is one of `sleep_sets`. Without them the grid is the paper's, where choice k puts the k
    least loaded RUs to sleep. Either way the site's sleep rule and `max_asleep` hold.
    """

    def __init__(self, site: Site, sleep_sets: Sequence[Iterable[int]] | None = None) -> None:
        self._site, limits = site, site.limits
        self.splits, self.tdd_ratios, self.mec_fractions = limits.splits, limits.tdd_dl, limits.mec_fractions
        self.sleep_sets = None if sleep_sets is None else [frozenset(each) for each in sleep_sets]
        choices = len(self.sleep_sets) if self.sleep_sets else min(PAPER_MAX_ASLEEP + 1, len(site.rus))
        self.shape = (choices, len(self.splits), len(self.tdd_ratios), len(self.mec_fractions))
        self.size = math.prod(self.shape)

    def config(self, action: int, least_loaded: Iterable[int] = ()) -> Config:
        """Only the paper's grid needs the RUs from the least loaded up."""
        rest, mec = divmod(action, self.shape[3])
        rest, tdd = divmod(rest, self.shape[2])
        choice, split = divmod(rest, self.shape[1])
        asleep = self.sleepers(choice, least_loaded)
        return Config(self.splits[split], self.tdd_ratios[tdd], self.mec_fractions[mec], asleep)

    def sleepers(self, choice: int, least_loaded: Iterable[int] = ()) -> frozenset[int]:
        site, wanted = self._site, choice
        if self.sleep_sets:
            chosen = self.sleep_sets[choice]
            least_loaded, wanted = (ru for ru in site.id_order if ru in chosen), len(chosen)
        allowed = (ru for ru in least_loaded if ru not in site.sleep_rule.never)
        return frozenset(islice(allowed, min(wanted, site.limits.max_asleep)))
