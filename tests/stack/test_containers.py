"""The Compose file and the Dockerfile, as far as they can be run with no Docker engine."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from links import Link, Ran
from servers import START_TIMEOUT_S, free_port, wait_for
from tools import require_tool

ROOT = Path(__file__).parents[2]
_LINES = (ROOT / "Dockerfile").read_text().replace("\\\n", " ").splitlines()
STEPS = [tuple(line.split(maxsplit=1)) for line in _LINES if line and not line.startswith("#")]
_LAST_FROM = max(at for at, (verb, _) in enumerate(STEPS) if verb == "FROM")
BUILD_STAGE, FINAL_STAGE = STEPS[:_LAST_FROM], dict(STEPS[_LAST_FROM:])


def variables(assignments):
    return dict(each.split("=", 1) for each in shlex.split(assignments))


def under(root, text):
    """Moves the image's own folders into `root`."""
    return re.sub(r"(?<![\w.])/(src|opt|var)\b", lambda match: f"{root}{match[0]}", text)


def compose(**settings):
    command = [require_tool("docker-compose"), "config", "--format", "json"]
    config = subprocess.check_output(command, cwd=ROOT, env={"PATH": os.environ["PATH"], **settings})
    return json.loads(config)["services"]


@pytest.fixture(scope="module")
def services():
    return compose(COMPOSE_PROFILES="link")


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """A folder in which the build stage has been carried out, on just the files that it copies."""
    if os.environ.get("CRAN_REQUIRE_TOOLS") != "1":
        pytest.skip("downloads the dependencies and compiles afresh; set CRAN_REQUIRE_TOOLS=1")
    root = tmp_path_factory.mktemp("image")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    in_context = (ROOT / ".dockerignore").read_text().split()
    for verb, rest in BUILD_STAGE[1:]:
        if verb == "ENV":
            env |= variables(rest)
        elif verb == "WORKDIR":
            (workdir := Path(under(root, rest))).mkdir()
        elif verb == "COPY":
            *sources, target = rest.split()
            (workdir / target).mkdir(parents=True, exist_ok=True)
            for source in sources:
                assert f"!{source}" in in_context
                if (ROOT / source).is_dir():
                    shutil.copytree(ROOT / source, workdir / target, dirs_exist_ok=True)
                else:
                    shutil.copy(ROOT / source, workdir / target)
        else:
            assert verb == "RUN"
            subprocess.run(["sh", "-c", under(root, rest)], cwd=workdir, env=env, check=True)
    shutil.rmtree(workdir)  # the final stage takes the environment alone
    return root


def test_every_service_is_checked_and_kept_on_loopback(services):
    assert sorted(services) == ["agent", "grafana", "link", "prometheus", "ran", "xapp"]
    assert sorted(compose()) == ["agent", "grafana", "prometheus", "xapp"]
    for service in services.values():
        assert service["healthcheck"]["test"][0] == "CMD"
        assert [port["host_ip"] for port in service["ports"]] == ["127.0.0.1"]
        assert all(Path(each["source"]).exists() for each in service["volumes"] if each["type"] == "bind")


def test_what_our_services_write_is_on_volumes(services):
    image_env, xapp = variables(FINAL_STAGE["ENV"]), services["xapp"]
    store_folder = str(Path(xapp["environment"]["CRAN_XAPP_STORE"]).parent)
    assert store_folder in [volume["target"] for volume in xapp["volumes"]]
    for service in (xapp, services["agent"], services["ran"], services["link"]):
        assert service["read_only"]
        assert image_env["NUMBA_CACHE_DIR"] in [volume["target"] for volume in service["volumes"]]
        written = [volume["target"] for volume in service["volumes"] if not volume.get("read_only")]
        assert set(written) <= set(FINAL_STAGE["RUN"].split())
    assert FINAL_STAGE["USER"] == "10001:10001"


def test_a_site_is_mounted_with_the_files_beside_it(tmp_path):
    services = compose(SITE_DIR=str(tmp_path), SITE="campus.yaml")
    for name, variable in {"xapp": "CRAN_XAPP_SITE", "agent": "CRAN_SIM_SITE"}.items():
        (mount,) = [each for each in services[name]["volumes"] if each["type"] == "bind"]
        assert (mount["source"], mount["target"]) == (str(tmp_path), services[name]["working_dir"])
        assert services[name]["environment"][variable] == "campus.yaml"


def test_the_link_runs_with_the_variables_that_compose_gives_it(services, tmp_path):
    with Ran(tmp_path, env=services["ran"]["environment"] | {"CRAN_SIM_HOST": "127.0.0.1"}) as ran:
        env = {
            name: each.replace("http://ran:8091", ran.url)
            for name, each in services["link"]["environment"].items()
        }
        with Link(tmp_path / "state", env=env | {"CRAN_XAPP_METRICS_HOST": "127.0.0.1"}) as link:
            link.until(ran.off)
            ports = {"CRAN_SIM_PORT": ran.url, "CRAN_XAPP_METRICS_PORT": link.metrics_url}
            for name in ("ran", "link"):
                check = [sys.executable, *services[name]["healthcheck"]["test"][2:]]
                subprocess.run(
                    check, env={key: url.rpartition(":")[2] for key, url in ports.items()}, check=True
                )
            assert (link.stop(), ran.off()) == (0, set())


def test_the_image_has_the_models_and_no_torch(image):
    (packages,) = image.glob("opt/cran-xapp/lib/*/site-packages")
    assert not list(packages.glob("torch*"))
    shipped = {path.name for path in (packages / "cran_xapp/_models").iterdir()}
    assert shipped == {path.name for path in (ROOT / "models").iterdir()}


def test_our_services_run_as_compose_starts_them(services, image):
    xapp_port, agent_port = free_port(), free_port()
    (home := image / "home").mkdir()
    for volume in json.loads(FINAL_STAGE["VOLUME"]):
        Path(under(image, volume)).mkdir(parents=True)
    installed = set((image / "opt").rglob("*"))

    def local(value):
        value = under(image, value).replace("$PATH", os.defpath).replace("//xapp:", "//127.0.0.1:")
        value = value.replace("0.0.0.0", "127.0.0.1")
        return re.sub(
            r"\b(8080|8090)$", lambda old: str(xapp_port if old[0] == "8080" else agent_port), value
        )

    def start(service):
        settings = variables(FINAL_STAGE["ENV"]) | service["environment"]
        container = {"cwd": home, "env": {name: local(each) for name, each in settings.items()}}
        container["env"]["HOME"] = str(home)
        check = service["healthcheck"]["test"][1:]

        def healthy():
            return subprocess.run(check, capture_output=True, **container).returncode == 0

        assert not healthy()
        process = running.enter_context(subprocess.Popen(service["command"], **container))
        running.callback(process.kill)
        wait_for(lambda: process.poll() is not None or healthy(), START_TIMEOUT_S)
        assert process.poll() is None
        return process

    with ExitStack() as running, httpx.Client(trust_env=False) as client:
        processes = [start(services["xapp"]), start(services["agent"])]
        # Prometheus calls each by its service's name.
        served = client.get(f"http://127.0.0.1:{xapp_port}/metrics", headers={"host": "xapp:8080"}).text
        assert re.search(r"cran_xapp_decisions_total{.*pchac.*} [1-9]", served)
        played = client.get(f"http://127.0.0.1:{agent_port}/metrics", headers={"host": "agent:8090"}).text
        assert "cran_sim_xapp_up 1.0" in played
        for path in ("", "page.js", "plotly.min.js", "state"):
            assert client.get(f"http://127.0.0.1:{agent_port}/{path}").is_success
        for process in reversed(processes):
            process.terminate()
            assert process.wait(30) == 0

    # All that was written would have fitted a read-only file system.
    assert list((image / "var/cache/cran-xapp").rglob("*.kernel"))
    assert (image / "var/lib/cran-xapp/policies.sqlite").exists()
    assert list(home.iterdir()) == []
    assert set((image / "opt").rglob("*")) == installed
