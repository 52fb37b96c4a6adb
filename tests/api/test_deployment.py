import json
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest
import typer.main
from ruamel.yaml import YAML

import sectored
from cluster import CHART, helm
from cran_xapp.cli.main import app
from cran_xapp.control.messages import DecideRequest
from links import CES, Link, Ran
from servers import SNAPSHOT

SERVICES = Path(__file__).parents[2] / "services"


def render(*options):
    result = helm("template", "ran", CHART, *options)
    assert result.returncode == 0, result.stderr
    objects = {each["kind"]: each for each in YAML(typ="safe").load_all(result.stdout) if each}
    return objects, objects["Deployment"]["spec"]["template"]["spec"]


def test_the_chart_passes_lint_and_keeps_policies_on_a_volume():
    assert helm("lint", "--strict", CHART).returncode == 0
    objects, pod = render()
    assert set(objects) == {"Deployment", "Service", "PersistentVolumeClaim"}
    assert pod["containers"][0]["image"] == f"cran-xapp:{version('cran-xapp')}"


@pytest.mark.parametrize("store", ["store.redisUrl=redis://redis", "store.existingSecret=redis"])
def test_replicas_need_redis(store):
    assert "set store.redisUrl" in helm("template", CHART, "--set", "replicas=2").stderr
    objects, pod = render("--set", f"replicas=2,{store},tls.existingSecret=tls")
    assert (set(objects), objects["Deployment"]["spec"]["replicas"]) == ({"Deployment", "Service"}, 2)
    (container,) = pod["containers"]
    assert container["readinessProbe"]["httpGet"]["scheme"] == "HTTPS"
    assert [each["name"] for each in container["volumeMounts"]] == [each["name"] for each in pod["volumes"]]


@pytest.mark.parametrize(
    ("values", "mend"),
    [
        ("sites: {campus: {rus: [{id: 010}]}}", "give sites.campus as text"),
        ('sites: {campus: "name: a\\ncalibration: a.calibration.npz"}', "name that in existingSites"),
        ("image: {tag: 1.10}", "put the value 1.1 in quotes"),
        ("existingSites: {files: [a.yaml]}", "needs a configMap or a volumeClaim"),
        ("existingSites: {volumeClaim: a}", "the names of the site files"),
        ("existingSites: {configMap: a, volumeClaim: a, files: [a.yaml]}", "only one of"),
        ("{sites: {a: x, b: x}, link: {args: [--live]}}", "link.site; there are [a.yaml b.yaml]"),
    ],
)
def test_values_that_would_be_misread_are_refused(values, mend):
    assert mend in helm("template", CHART, "--values=-", stdin=values).stderr


def test_the_pods_arguments_start_the_service(start_xapp, tmp_path):
    (tmp_path / "mine.yaml").write_bytes(b'\xef\xbb\xbfname: "campus: north"\r\nextends: reference\r\n')
    objects, pod = render("--set-file", f"sites.campus={tmp_path / 'mine.yaml'}")
    for name, text in objects["ConfigMap"]["data"].items():
        (tmp_path / name).write_text(text, "utf-8")
    (container,) = pod["containers"]
    (secret,) = [each["name"] for each in container["env"] if "valueFrom" in each]
    args = [arg.replace("/etc/cran-xapp/sites", str(tmp_path)) for arg in container["args"]]
    xapp = start_xapp(*args, "--host=127.0.0.1", "--port=0", env={secret: "t"})
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert xapp.client.get(container[probe]["httpGet"]["path"]).status_code == 200
    assert xapp.client.post("/decide", json=SNAPSHOT).status_code == 401
    xapp.client.headers["authorization"] = "Bearer t"
    assert xapp.decide()["site"] == "campus: north"


def test_the_links_arguments_start_a_run(start_xapp, tmp_path):
    (site := tmp_path / "campus.yaml").write_text("name: campus\nextends: reference\n")
    xapp = start_xapp("--site", site, env={"CRAN_XAPP_TOKEN": "t"})
    with Ran(tmp_path, "--site", site) as ran:
        own = [f"--records={ran.url}/records", f"--o1={ran.url}{CES}", f"--clock={ran.url}/clock", "--live"]
        objects, _ = render(
            "--set-file", f"sites.campus={site}", "--set-json", f"link.args={json.dumps(own)}"
        )
        pod = objects["StatefulSet"]["spec"]["template"]
        assert not objects["Service"]["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
        (container,) = pod["spec"]["containers"]
        (secret,) = [each["name"] for each in container["env"] if "valueFrom" in each]
        text = "\n".join(container["args"]).replace("/etc/cran-xapp/sites", str(tmp_path))
        args = text.replace("http://ran-cran-xapp:8080", xapp.url).splitlines()
        with Link(
            tmp_path / "state", *args, "--metrics-host=127.0.0.1", "--metrics-port=0", env={secret: "t"}
        ) as link:
            link.wait("applied")
            assert ran.off()


def test_a_calibration_opens_as_a_config_map_lays_it_out(start_xapp, tmp_path):
    (stamped := tmp_path / "..2026_01_05").mkdir()
    (tmp_path / "..data").symlink_to(stamped.name)
    site = sectored.STATED | {"rus": sectored.cells(), "calibration": "village.calibration.npz"}
    (stamped / "village.yaml").write_text(json.dumps(site))
    shutil.copy(SERVICES.parent / "tests/data/calibration-1.npz", stamped / site["calibration"])
    for file in stamped.iterdir():
        (tmp_path / file.name).symlink_to(f"..data/{file.name}")
    _, pod = render("--set", "existingSites.configMap=village,existingSites.files={village.yaml}")
    args = [arg.replace("/etc/cran-xapp/sites", str(tmp_path)) for arg in pod["containers"][0]["args"]]
    quiet, xapp = sectored.night(sectored.village()), start_xapp(*args, "--host=127.0.0.1", "--port=0")
    calibrated = sectored.village(calibration=str(stamped / site["calibration"]))
    request = DecideRequest.model_validate_json(json.dumps(SNAPSHOT | quiet))
    expected, plain = (each.decide(request)["predicted"] for each in (calibrated, sectored.village()))
    assert xapp.decide(**quiet)["predicted"] == expected != plain


def test_the_descriptor_names_this_release_and_its_probes(xapp):
    descriptor = json.loads((SERVICES / "ric/config-file.json").read_text())
    assert descriptor["version"] == descriptor["containers"][0]["image"]["tag"] == version("cran-xapp")
    for probe, status in {"livenessProbe": "alive", "readinessProbe": "ready"}.items():
        assert xapp.client.get(descriptor[probe]["httpGet"]["path"]).json() == {"status": status}


def test_the_descriptor_has_an_rmr_port_and_sets_only_known_variables():
    descriptor = json.loads((SERVICES / "ric/config-file.json").read_text())
    ports = {port["name"]: port["port"] for port in descriptor["messaging"]["ports"]}
    assert ports == {"http": int(descriptor["appenv"]["CRAN_XAPP_PORT"]), "rmrdata": 4560}
    options = typer.main.get_command(app).commands["serve"].params
    assert set(descriptor["appenv"]) < {each.envvar for each in options}
