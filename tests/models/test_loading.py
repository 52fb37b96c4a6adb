"""Model files, good and bad, as a running service meets them."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from cran_xapp.control.catalog import Catalog
from cran_xapp.control.messages import DecideRequest
from cran_xapp.control.policies.contract import PREFIX, CellContract
from cran_xapp.control.policies.features import Encoder
from cran_xapp.control.policies.models import ALGORITHMS, load_model, shipped_dir
from cran_xapp.errors import InputError
from cran_xapp.ran.site_file import make_site, reference_site
from cran_xapp.sim.random_site import random_site
from servers import SNAPSHOT

FORMAT_1 = Path(__file__).parents[1] / "data/format-1"
DQN = FORMAT_1 / "dqn.onnx"
CELL_METADATA = {key.removeprefix(PREFIX): value for key, value in CellContract().metadata().items()}
RUS = [ru.model_dump(exclude_none=True) for ru in reference_site().rus]
QUIET = {"ru_load": [0.02, 0.01, 0.04, 0.03, 0.01, 0.02, 0.01, 0.03, 0.02, 0.02], "connected": 45.0}


def constant_model(path, output, width=24, batch="batch", **metadata):
    """Gives `output` for every observation, under the metadata of a format 1 DQN."""
    output = np.atleast_1d(np.float32(output))
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["x", "zeros", "output"], ["y"])],
        "constant",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, width])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(np.zeros((width, len(output)), np.float32), "zeros"),
            numpy_helper.from_array(output, "output"),
        ],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
    properties = {each.key: each.value for each in onnx.load(DQN).metadata_props}
    properties |= {f"cran_xapp.{key}": value for key, value in metadata.items()}
    helper.set_model_props(model, {key: value for key, value in properties.items() if value})
    onnx.save(model, path)


@pytest.fixture(scope="module")
def service(start_module_xapp, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    scores = np.where(np.arange(1120) == 39, 1.0, -np.inf)
    outputs = {"last-knobs": 39, "scores": scores, "nan": np.nan, "high": 1120, "low": -1, "half": 0.5}
    outputs |= {"nan-score": np.append(scores[:-1], np.nan), "wide": [1, 2], "pchac": 0}
    for name, output in outputs.items():
        constant_model(folder / f"{name}.onnx", output)
    constant_model(folder / "narrow.onnx", 0, width=5)
    constant_model(folder / "unbatched.onnx", 0, batch=1)
    constant_model(folder / "future.onnx", 0, format="3")
    constant_model(folder / "one-input.onnx", 0, **CELL_METADATA)
    constant_model(folder / "other-features.onnx", 0, **CELL_METADATA | {"fingerprint": "0"})
    constant_model(folder / "foreign.onnx", 0, format="")
    constant_model(folder / "damaged.onnx", 0, sleep_sets="[")
    constant_model(folder / "elsewhere.onnx", 0, fingerprint="0" * 32)
    (folder / "ppo.onnx").write_bytes(DQN.read_bytes()[:9000])
    (folder / "empty.onnx").touch()
    (folder / "folder.onnx").mkdir()
    (folder / "README.md").touch()
    shutil.copy(shipped_dir() / "dqn.onnx", folder / "My copy.ONNX")
    return start_module_xapp("--models", folder, "--no-guard")


def test_every_file_is_served_under_its_name_beside_the_shipped_ones(service):
    assert service.decide(policy="My copy")["config"] == service.decide(policy="dqn")["config"]
    for name in ("last-knobs", "scores"):
        reply = service.decide(policy=name)
        assert reply["policy"] == name
        assert reply["config"] == {"split": "7.2", "tdd_dl": 0.8, "mec_fraction": 0.8, "asleep": []}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ppo", "corrupt"),
        ("empty", "corrupt"),
        ("folder", "not a file"),
        ("narrow", "[any batch size, 24]"),
        ("unbatched", "[any batch size, 24]"),
        ("wide", "[batch, 1120] scores"),
        ("future", "format '3'"),
        ("one-input", "needs two inputs"),
        ("other-features", "other features"),
        ("foreign", "no cran-xapp metadata"),
        ("damaged", "damaged metadata"),
        ("elsewhere", "fits no site"),
    ],
)
def test_a_bad_file_is_refused_and_asking_for_it_says_how_to_train_one(service, name, cause):
    listing = service.client.get("/policies").json()
    assert name not in [each["name"] for each in listing["policies"]]
    (why,) = [each["reason"] for each in listing["refused"] if each["name"] == name]
    reply = service.client.post("/decide", json=SNAPSHOT | {"policy": name})
    assert reply.status_code == 404
    assert cause in why
    assert why in reply.json()["detail"]
    assert "cran-xapp train" in why
    assert f"the model {name} " in service.log_path.read_text()


def test_a_file_cannot_take_a_built_in_name(service):
    assert service.decide(policy="pchac")["config"]["split"] == "7.2"
    assert "pchac" in [each["name"] for each in service.client.get("/policies").json()["refused"]]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nan", "NaN"),
        ("nan-score", "NaN"),
        ("high", "action 1120"),
        ("low", "action -1"),
        ("half", "action 0.5"),
    ],
)
def test_nan_or_a_forbidden_action_falls_back_to_pchac(service, name, cause):
    reply = service.decide(policy=name)
    assert (reply["policy"], reply["config"]) == ("pchac", service.decide()["config"])
    assert any(each["code"] == "model_fallback" and cause in each["message"] for each in reply["reasons"])
    batch = service.client.post("/decide/batch", json={"requests": [SNAPSHOT | {"policy": name}] * 2})
    assert batch.json()["results"] == [reply, reply]


def test_policies_says_how_each_shipped_model_was_made(xapp):
    models = [each for each in xapp.client.get("/policies").json()["policies"] if each["kind"] == "model"]
    assert {each["name"]: each["files"][0]["training"]["algorithm"] for each in models} == {
        name: name for name in ALGORITHMS
    }
    assert all((shipped_dir() / f"{name}.onnx").stat().st_size < 1e6 for name in ALGORITHMS)


def controller_for(**settings):
    site = make_site({"name": "mine", "extends": "reference", **settings})
    return Catalog([site], FORMAT_1, guard=False).controller(None)


def asleep(controller, **fields):
    return controller.decide(DecideRequest(**QUIET | {"policy": "dqn"} | fields))["config"]["asleep"]


def test_only_the_rus_and_the_grid_tie_a_format_1_model_to_a_site():
    usual = asleep(controller_for())
    assert len(usual) > 2
    assert asleep(controller_for(prices={"energy_usd_kwh": 1}, sla={"p95_latency_ms": 30})) == usual
    assert asleep(controller_for(rus=RUS[::-1]), ru_load=QUIET["ru_load"][::-1]) == usual[::-1]
    assert asleep(controller_for(limits={"max_asleep": 2})) == usual[:2]
    assert asleep(controller_for(rus=[ru | {"always_on": ru["id"] == usual[0]} for ru in RUS])) == usual[1:]
    moved, renamed = ([RUS[0] | change, *RUS[1:]] for change in ({"x_m": 511}, {"id": "ru-00"}))
    for settings in ({"rus": moved}, {"rus": renamed}, {"limits": {"splits": ["2"]}}):
        site = make_site({"name": "mine", "extends": "reference", **settings})
        assert "cran-xapp train dqn --site" in load_model(DQN, [site]).refusal(site)


def test_a_format_1_model_leaves_other_sites_to_the_shipped_one():
    catalog = Catalog([reference_site(), random_site(3, 0)], FORMAT_1)
    assert {each.shipped: list(each.policies) for each in catalog.models if each.name == "dqn"} == {
        False: ["reference"],
        True: ["random-3"],
    }


def test_weights_beside_a_model_come_from_its_own_folder(tmp_path, monkeypatch):
    for folder, action in (("models", 39), ("working", 0)):
        (tmp_path / folder).mkdir()
        constant_model(path := tmp_path / folder / "mine.onnx", action)
        onnx.save(
            onnx.load(path), path, save_as_external_data=True, location="mine.onnx.data", size_threshold=0
        )
    monkeypatch.chdir(tmp_path / "working")
    controller = Catalog([reference_site()], Path("../models"), guard=False).controller(None)
    assert controller.decide(DecideRequest(**QUIET, policy="mine"))["config"]["split"] == "7.2"
    (tmp_path / "models/mine.onnx.data").unlink()
    assert "lacks its file of weights" in load_model(Path("../models/mine.onnx"), [reference_site()]).fault


def test_a_null_is_zero_asleep_and_the_mean_awake():
    loads = [None, None, *[0.1] * 4, *[0.3] * 4]
    request = DecideRequest(ru_load=loads, connected=1e6, current={"asleep": ["ru-0"]})
    (row,) = Encoder(reference_site()).encode([controller_for().read(request)])
    assert row == pytest.approx([0, 0.2, *loads[2:], 400, 1, *[0] * 9, 0, 0.7, 0.4])


def test_a_missing_folder_is_an_error(tmp_path):
    with pytest.raises(InputError, match="cannot read the models folder"):
        Catalog([reference_site()], tmp_path / "absent")


def test_serving_never_imports_the_train_extra():
    code = (
        "import sys, cran_xapp.api.app; from cran_xapp.control.catalog import *;"
        "from cran_xapp.ran.site_file import load_site; Catalog([load_site(None)]).warm_up();"
        "sys.exit(any(map(sys.modules.get, ['torch', 'gymnasium', 'onnx'])))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
