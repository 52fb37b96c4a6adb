"""Compiles the kernels once, with the work shared among the workers, which then read each other's cache."""

from cran_sim_agent.evaluation.seeds import Pool
from cran_xapp.control.controller import Controller
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.oracle import oracle
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.survey import survey
from cran_xapp.sim.world import World


def warm_up(pool: Pool) -> None:
    pool.map(lambda job: job(), [_controller, _simulator], "Loading the kernels")


def _controller() -> None:
    Controller(reference_site()).warm_up()


def _simulator() -> None:
    world = World(reference_site(), make_scenario(), 0)
    snapshot = next(iter(world))
    links, best = snapshot.links, oracle(world, snapshot)
    world.network.evaluate(links, best)
    survey(world.network, links, [best], [best.mec_fraction])
