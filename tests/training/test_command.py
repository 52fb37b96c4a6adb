import json
import re
import subprocess
import sys

import pytest

import sectored
from cran_xapp.control.catalog import Catalog
from cran_xapp.control.messages import DecideRequest
from cran_xapp.control.policies.models import ALGORITHMS
from cran_xapp.ran.site_file import load_site, reference_site

PINNED_SITE = """
name: lone
epoch_s: 60
radio: {tx_power_dbm: 30}
power: {idle_w: 20, full_load_w: 30, sleep_w: 5}
rus: [{id: only, x_m: 0, y_m: 0, always_on: true}]
"""
FEW_COPIES = "from cran_xapp.training import courses; courses.MAX_COPIES = 2"


def python(*args, cwd):
    return subprocess.run([sys.executable, *args], cwd=cwd, capture_output=True, text=True)


def train(*args, cwd, code=""):
    return python("-c", f"{code}\nfrom cran_xapp.cli.main import main; main()", "train", *args, cwd=cwd)


def test_adapts_all_four_to_a_site_and_its_trace(tmp_path):
    (tmp_path / "site.yaml").write_text(json.dumps(sectored.STATED | {"rus": sectored.cells()[:9]}))
    site = load_site(tmp_path / "site.yaml")
    rows = [f"2026-01-01 0{hour}:00,{ru_id},0.{hour}5" for hour in range(3) for ru_id in site.ru_ids]
    (tmp_path / "load.csv").write_text("\n".join(["time,cell,load", *rows]))
    options = ("--site", "site.yaml", "--trace", "load.csv", "--scenario", "late", "--gamma", "0.5")
    done = train("all", *options, "--steps", "1", "--json", cwd=tmp_path, code=FEW_COPIES)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert [(each["name"], each["gamma"], each["adapted"]) for each in result["models"]] == [
        (name, 0.5, True) for name in ALGORITHMS
    ]
    assert result["epochs"] == 5 * 3
    for name in ALGORITHMS:  # one step leaves a model near the shipped one, which a new one would not be
        own, shipped = result["scores"][name], result["scores"][f"shipped {name}"]
        assert {"capture_no_guard", "avoidable_misses_no_guard", "overruled"} <= set(own)
        assert own["energy_saved"] == pytest.approx(shipped["energy_saved"], abs=0.1)
    controller = Catalog([reference_site()], tmp_path / "trained", False).controller(None)
    assert (
        controller.decide(DecideRequest(ru_load=[0.2] * 10, connected=5.0, policy="ppo"))["policy"] == "ppo"
    )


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
        (["dqn", "--site", "lone.yaml"], "there is nothing to learn"),
        (["dqn", "--gamma", "1"], "--gamma"),
        (["dqn", "--scenario", "dya"], "did you mean day"),
        (["dqn", "--preset", "paper", "--gamma", "0.5"], "does not go with --preset paper"),
    ],
)
def test_refuses_in_one_line_before_training(tmp_path, args, cause):
    (tmp_path / "file").touch()
    (tmp_path / "lone.yaml").write_text(PINNED_SITE)
    done = train(*args, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert cause in done.stderr


def test_without_torch_it_says_how_to_get_it(tmp_path):
    done = train("ppo", cwd=tmp_path, code="import sys; sys.modules['torch'] = None")
    assert done.returncode == 2
    assert "pip install 'cran-xapp[train]'" in done.stderr
