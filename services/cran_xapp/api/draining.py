"""Stopping without losing a request.

Closing a listening socket resets the connections that still queue on it, though their clients have connected
and sent. So the queue is emptied first.
"""

import asyncio
import socket
from contextlib import suppress
from functools import cached_property, partial

import uvicorn
from uvicorn.supervisors import multiprocess

from cran_xapp.api.logs import log
from cran_xapp.api.protocol import LAST_READ_S, Connection


class DrainingServer(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log("stopping", "Answering the requests in hand, then stopping")
        listeners = [listener.dup() for listener in sockets or []]
        for server in self.servers:
            server.close()
        queued = [client for listener in listeners for client in _accept_all_and_close(listener)]
        await asyncio.gather(*map(self._adopt, queued))
        # The connections that the event loop had just accepted need one more turn to be listed.
        await asyncio.sleep(0.01)
        await super().shutdown(sockets)

    async def _adopt(self, client: socket.socket) -> None:
        protocol = partial(Connection, self.config, self.server_state, self.lifespan.state)
        adopting = asyncio.get_running_loop().connect_accepted_socket(protocol, client, ssl=self.config.ssl)
        with suppress(OSError):
            await asyncio.wait_for(adopting, LAST_READ_S)


def _accept_all_and_close(listener: socket.socket) -> list[socket.socket]:
    clients = []
    with listener, suppress(OSError):
        listener.setblocking(False)
        while True:
            clients.append(listener.accept()[0])
    return clients


class _Worker(multiprocess.Process):
    @cached_property
    def server(self) -> uvicorn.Server:
        return DrainingServer(self.config)

    def is_alive(self, timeout: float = 5) -> bool:
        # uvicorn's ping would kill a worker that is slow to start on a busy machine.
        return self.process.is_alive()


class DrainingWorkers(multiprocess.Multiprocess):
    def run(self) -> None:
        # uvicorn has no option for its workers' class.
        multiprocess.Process = _Worker  # type: ignore[misc]
        super().run()

    def terminate_all(self) -> None:
        # Otherwise new connections would queue here, with nobody left to take them.
        for listener in self.sockets:
            listener.close()
        super().terminate_all()
