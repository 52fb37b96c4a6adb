import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cran_xapp.control.catalog import Catalog
from cran_xapp.control.messages import DecideRequest
from cran_xapp.control.policies.models import ALGORITHMS
from cran_xapp.ran.site_file import load_site, reference_site
from servers import SNAPSHOT

PINNED_SITE = """
name: lone
epoch_s: 60
radio: {tx_power_dbm: 30}
power: {idle_w: 20, full_load_w: 30, sleep_w: 5}
rus: [{id: only, x_m: 0, y_m: 0, always_on: true}]
"""


def python(*args, cwd):
    return subprocess.run([sys.executable, *args], cwd=cwd, capture_output=True, text=True)


def train(*args, cwd):
    return python("-m", "cran_xapp", "train", *args, cwd=cwd)


def test_trains_all_four_for_a_site_with_nothing_to_choose(tmp_path):
    (tmp_path / "site.yaml").write_text(PINNED_SITE)
    done = train("all", "--site", "site.yaml", "--steps", "10", "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "morl: step 10 of 10" in done.stderr
    assert list(json.loads(done.stdout)["scores"]) == [*ALGORITHMS, "pchac"]
    assert {path.name for path in (tmp_path / "trained").iterdir()} == {f"{name}.onnx" for name in ALGORITHMS}
    controller = Catalog([load_site(tmp_path / "site.yaml")], tmp_path / "trained", False).controller(None)
    for name in ALGORITHMS:
        reply = controller.decide(DecideRequest(ru_load=[0.2], connected=5.0, policy=name))
        assert reply["policy"] == name
        assert reply["config"] == {"split": "2", "tdd_dl": 0.7, "mec_fraction": 0.4, "asleep": []}


def test_keeps_a_model_unless_forced_and_repeats_it_byte_for_byte(tmp_path):
    args, path = ("dqn", "--preset", "paper", "--name", "mine", "--out", "."), tmp_path / "mine.onnx"
    done = train(*args, cwd=tmp_path)
    assert re.search(r"mine +-?[\d.]+%.*\n *pchac +[\d.]+%", done.stdout), done.stderr
    first = path.read_bytes()
    path.write_bytes(b"precious")
    refused = train(*args, cwd=tmp_path)
    assert (refused.returncode, path.read_bytes()) == (2, b"precious")
    assert "--force" in refused.stderr
    assert train(*args, "--force", cwd=tmp_path).returncode == 0
    assert path.read_bytes() == first


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["dqn", "--name", "pchac"], "is taken"),
        (["dqn", "--name", "../up"], "--name"),
        (["all", "--name", "x"], "names one model"),
        (["dqn", "--out", "file"], "cannot write to the folder file"),
        (["dqn", "--site", "absent.yaml"], "cannot read the site file"),
    ],
)
def test_refuses_in_one_line_before_training(tmp_path, args, cause):
    (tmp_path / "file").touch()
    done = train(*args, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert cause in done.stderr


def test_without_torch_it_says_how_to_get_it(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from cran_xapp.cli.main import main; main()"
    done = python("-c", code, "train", "ppo", cwd=tmp_path)
    assert done.returncode == 2
    assert "pip install 'cran-xapp[train]'" in done.stderr


def test_the_manuals_example_trains_a_policy_that_is_served(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text()
    done = python("-c", re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    controller = Catalog([reference_site()], tmp_path / "trained", guard=False).controller(None)
    reply = controller.decide(DecideRequest(ru_load=SNAPSHOT["ru_load"], connected=180.0, policy="mine"))
    assert reply["policy"] == "mine"
    assert reply["config"]["mec_fraction"] >= 0.6  # less offload costs latency at this load
