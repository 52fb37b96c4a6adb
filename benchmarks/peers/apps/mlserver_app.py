"""MLServer, through a custom route: it takes the same bodies as the rest, and skips the V2 tensor codecs."""

import orjson
from fastapi import Request, Response
from mlserver import MLModel
from mlserver.handlers import custom_handler
from network import Network


class Decide(MLModel):
    async def load(self):
        self._network = Network()
        return True

    @custom_handler(rest_path="/decide")
    async def decide(self, request: Request) -> Response:
        (reply,) = self._network.decide([orjson.loads(await request.body())])
        return Response(orjson.dumps(reply), media_type="application/json")
