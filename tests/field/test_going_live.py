"""The commands of docs/going-live.md as they stand."""

import re
import shlex
from pathlib import Path

from commands import cran_xapp
from links import Ran
from servers import free_port

ROOT = Path(__file__).parents[2]


def saved_percent(done):
    return float(re.search(r"kWh \((\S+)%\)", done.stdout)[1])


def test_the_guide(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/going-live.md").read_text(), re.DOTALL))
    blocks = blocks.replace("\\\n", "").replace("8091", str(free_port()))
    site, calibrate, replay, network, shadow, live, report = (
        shlex.split(line)[1:] for line in blocks.splitlines()
    )
    cran_xapp(*site)
    cran_xapp(*calibrate)
    assert 15 < saved_percent(cran_xapp(*replay)) < 35
    # The example's meters have 2% of noise, and calibration finds the watts that the inventory rounds.
    assert float(re.search(r"off by (\S+)%", Path("report/index.html").read_text())[1]) < 2

    with Ran(tmp_path, *network[1:], "--interval", 1.5) as ran:
        assert "(shadow); sleep" in cran_xapp(*shadow).stdout
        assert ran.orders() == []
        assert "still carries traffic" not in cran_xapp(*live).stdout
        assert (bool(ran.orders()), ran.off()) == (True, set())
    cran_xapp(*report)
    assert "Decisions that were applied" in Path("live-report/index.html").read_text()
