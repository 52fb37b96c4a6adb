"""The CPU time of each shipped model's proposal: features, onnxruntime and decoding."""

import time
import timeit

import numpy as np

from cran_xapp.control.catalog import Catalog
from cran_xapp.control.messages import DecideRequest
from cran_xapp.control.policies.models import ALGORITHMS
from cran_xapp.ran.site_file import reference_site

BATCH = 256


def best_us(call, argument, number):
    return (
        1e6
        * min(timeit.repeat(lambda: call(argument), timer=time.thread_time, number=number, repeat=15))
        / number
    )


def main():
    controller, rng = Catalog([reference_site()], guard=False).controller(None), np.random.default_rng(0)
    requests = [
        DecideRequest(ru_load=rng.uniform(0, 0.4, 10).tolist(), connected=rng.uniform(0, 300))
        for _ in range(BATCH)
    ]
    situations = [controller.read(request) for request in requests]
    for name in ALGORITHMS:
        policy = controller.policies[name]
        one, many = best_us(policy.propose, situations[0], 1000), best_us(policy.propose_many, situations, 20)
        print(f"{name:5} {one:5.1f} µs alone, {many / BATCH:4.1f} µs each in a batch of {BATCH}")


if __name__ == "__main__":
    main()
