"""The CPU time of each shipped model's proposal in closed loop: features, onnxruntime and all rounds."""

import time
from itertools import islice

from pydantic_core import to_json

from cran_xapp.control.catalog import Catalog
from cran_xapp.control.messages import DecideRequest, parse
from cran_xapp.control.policies.models import ALGORITHMS
from cran_xapp.ran.site_file import make_site, reference_site, town_site
from cran_xapp.ran.town import town_data
from cran_xapp.sim.loop import Loop
from cran_xapp.sim.measure import in_process
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World


def best_us(policy, situations):
    times_s = []
    for _ in range(5):
        started_s = time.thread_time()
        for situation in situations:
            policy.propose(situation)
        times_s.append(time.thread_time() - started_s)
    return 1e6 * min(times_s) / len(situations)


def main():
    for site, epochs in ((reference_site(), 96), (town_site(), 96), (make_site(town_data(25, 24)), 6)):
        controller = Catalog([site]).controller(None)
        world = World(site, make_scenario(), 0)
        steps = map(Loop(world, "dqn", in_process(controller)).step, islice(world, epochs))
        situations = [controller.read(parse(DecideRequest, to_json(step.request))) for step in steps]
        times = (f"{name} {best_us(controller.policies[name], situations):,.0f} µs" for name in ALGORITHMS)
        print(f"{len(site.rus):,} cells:", ", ".join(times), flush=True)


if __name__ == "__main__":
    main()
