"""mosec: a Rust front end and one Python worker, with orjson. BENCH_BATCH over 1 turns batching on."""

import os

import orjson
from mosec import Server, Worker
from network import Network

BATCH = int(os.environ["BENCH_BATCH"])


class Decide(Worker):
    def __init__(self):
        super().__init__()
        self._network = Network()

    def deserialize(self, data):
        return orjson.loads(data)

    def serialize(self, data):
        return orjson.dumps(data)

    def forward(self, data):
        return self._network.decide(data) if BATCH > 1 else self._network.decide([data])[0]


if __name__ == "__main__":
    server = Server()
    server.append_worker(Decide, max_batch_size=BATCH, max_wait_time=1 + BATCH // 64, route="/decide")
    server.run()
