"""The bare network, as every peer serves it: no validation, no guard, and the shortest useful reply.

It runs in the peers' environments, without cran-xapp. Its decisions are compared with ours first.
"""

import json
import os
from pathlib import Path

import numpy as np
import onnxruntime


class Network:
    def __init__(self):
        spec = json.loads(Path(os.environ["BENCH_SPEC"]).read_text())
        self._ru_ids, self._configs, self._max_users = spec["ru_ids"], spec["configs"], spec["max_users"]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(spec["model"], options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name
        self._outputs = [self._session.get_outputs()[0].name]

    def decide(self, requests):
        observations = np.array([self._features(request) for request in requests], np.float32)
        (actions,) = self._session.run(self._outputs, {self._input: observations})
        return [{"config": self._configs[int(action)]} for action in actions.ravel().tolist()]

    def _features(self, request):
        current = request["current"]
        return [
            *request["ru_load"],
            min(request["connected"], self._max_users),
            *[ru_id in current["asleep"] for ru_id in self._ru_ids],
            current["split"] == "7.2",
            current["tdd_dl"],
            current["mec_fraction"],
        ]
