"""The paper's grid of actions, as yardsticks use it."""

from typing import NamedTuple

from cran_xapp.control.policies import least_loaded
from cran_xapp.control.policies.actions import ActionGrid
from cran_xapp.control.situation import Situation
from cran_xapp.ran.site import Config, Site


class Constant(NamedTuple):
    """A policy that takes one action of the grid, whatever happens."""

    action: int

    def propose(self, situation: Situation) -> Config:
        return ActionGrid(situation.site).config(self.action, least_loaded(situation))

    def example(self, site: Site) -> Config:
        """Right in all but which RUs sleep."""
        return ActionGrid(site).config(self.action, site.id_order)

    def describe(self, site: Site) -> str:
        split, tdd_dl, mec_fraction, asleep = self.example(site)
        return f"split {split}, TDD {tdd_dl:g}, offload {mec_fraction:g}, {len(asleep)} asleep"


def radios(situation: Situation) -> list[Config]:
    """The grid's configurations but for offload. A survey of them has one row for each action."""
    grid, order = ActionGrid(situation.site), least_loaded(situation)
    return [grid.config(action, order) for action in range(0, grid.size, len(grid.mec_fractions))]
