"""The demo's xApp: a child process on a free port, which cannot outlive the demo."""

import json
import os
import runpy
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cran_xapp.errors import CranError


class OwnXapp:
    def __init__(self, process: "subprocess.Popen[bytes]", log: Path) -> None:
        self._process, self._log = process, log

    def _lines(self) -> list[str]:
        """Those that are whole."""
        return self._log.read_text("utf-8", errors="replace").split("\n")[:-1]

    def url(self) -> str | None:
        """None until it listens."""
        self.check()
        return next(
            (json.loads(line)["url"] for line in self._lines() if '"event": "listening"' in line), None
        )

    def check(self) -> None:
        if (status := self._process.poll()) is None:
            return
        last = "".join(self._lines()[-1:])
        if last.startswith("error: "):
            raise CranError(last.removeprefix("error: "))
        raise CranError(f"the xApp stopped with status {status}; `cran-xapp serve` shows its log")


@contextmanager
def own_xapp(options: Sequence[str]) -> Iterator[OwnXapp]:
    """Sees none of the user's settings for `serve`, and none of their A1 policies."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CRAN_XAPP_")}
    with tempfile.TemporaryDirectory(prefix="cran-sim-demo-") as folder:
        log, store = Path(folder, "xapp.log"), Path(folder, "policies.sqlite")
        command = [sys.executable, "-P", "-m", __name__, "serve", "--port=0", f"--store={store}", *options]
        with (
            log.open("wb") as output,
            # In a session of its own, so that Ctrl-C reaches only the demo, which may have a request in hand.
            subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            ) as process,
        ):
            try:
                yield OwnXapp(process, log)
            finally:
                process.kill()  # it holds nothing worth saving, and may be deep in a compilation


def _exit_with_parent() -> None:
    """The pipe closes however the demo ends, even by SIGKILL."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    runpy.run_module("cran_xapp", run_name="__main__")
