import json
import signal
import socket

import pytest

from agents import Sim, cran_sim, result_of
from cran_xapp.control.controller import Controller
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.measure import Player, in_process, play, summarise
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World
from servers import free_port, wait_for


def test_a_run_over_http_gives_what_the_loop_gives_in_process(xapp):
    result = result_of("run", "--url", xapp.url, "--policy", "pchac", "--set", "epochs=40", "--seed", 3)

    world = World(reference_site(), make_scenario("day", {"epochs": 40}), 3)
    rows = play(world, {"pchac": Player("pchac", in_process(Controller(world.site)))})
    assert (result["simulated"], result["epochs"]) == (True, 40)
    assert list(result["policies"]) == ["baseline", "pchac"]
    for policy, standing in result["policies"].items():
        expected = summarise([rows], policy)
        for key in ("net_utility_usd_h", "p95_latency_ms", "power_w", "energy_saved", "sla_met", "asleep"):
            assert standing[key] == pytest.approx(getattr(expected, key))


def test_metrics_hold_the_true_kpis_in_base_units(xapp, tmp_path):
    options = ("--scenario", "uniform", "--epochs", 1, "--hold", "--json")
    with Sim(tmp_path, "run", "--url", xapp.url, *options) as sim:
        sim.wait_to_say("stays up")
        metrics, policies = sim.metrics(), json.loads(sim.stdout)["policies"]
        decision = sim.client.get("/state").json()["decision"]

    assert set(policies) == {each["name"] for each in xapp.client.get("/policies").json()["policies"]}
    assert metrics["cran_sim_users",] == 200
    assert metrics["cran_sim_p95_latency_target_seconds",] == 0.04
    assert metrics["cran_sim_split", "baseline", "2"] == 1
    assert metrics["cran_sim_tdd_downlink_ratio", "baseline"] == 0.7
    for name, each in policies.items():
        assert metrics["cran_sim_p95_latency_seconds", name] == pytest.approx(each["p95_latency_ms"] / 1000)
        assert metrics["cran_sim_energy_joules_total", name] == pytest.approx(each["power_w"] * 900)
        utility = metrics["cran_sim_net_utility_dollars_per_second", name]
        assert utility * 3600 == pytest.approx(each["net_utility_usd_h"])
        assert sum(metrics["cran_sim_ru_asleep", name, f"ru-{ru}"] for ru in range(10)) == each["asleep"]
    error_w = decision["reply"]["predicted"]["power_w"] - decision["actual"]["power_w"]
    assert metrics["cran_sim_power_prediction_error_watts", "pchac"] == pytest.approx(error_w)


def test_every_option_is_a_variable(xapp):
    from typer.main import get_command

    from cran_sim_agent.cli.main import app

    for option in get_command(app).commands["run"].params:
        assert option.envvar == "CRAN_SIM_" + option.opts[0][2:].replace("-", "_").upper()
    settings = {"URL": f"127.0.0.1:{xapp.port}/", "POLICY": "threshold,pchac", "EPOCHS": "2"}
    # Loopback goes past a proxy.
    env = {f"CRAN_SIM_{name}": value for name, value in settings.items()}
    policies = result_of("run", env=env | {"http_proxy": f"http://127.0.0.1:{free_port()}"})["policies"]
    assert list(policies) == ["baseline", "threshold", "pchac"]
    assert policies["pchac"]["unanswered_epochs"] == 0


def test_a_trace_is_played_once(xapp, tmp_path):
    trace = tmp_path / "load.csv"
    rows = [f"2026-05-01T0{hour}:00:00Z,ru-{ru},0.2" for hour in range(5) for ru in range(10)]
    trace.write_text("\n".join(["time,cell,load", *rows]))
    result = result_of("run", "--url", xapp.url, "--trace", trace, "--policy", "pchac")
    assert (result["epochs"], result["epoch_s"]) == (5, 3600)


def assert_one_line(done, *words):
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")
    for word in words:
        assert word in line


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--policy", "pchak"], ["pchak", "did you mean pchac"]),
        (["--interval", "nan"], ["--interval"]),
        (["--url", "ftp://127.0.0.1"], ["--url", "http://"]),
        (["--ca-file", __file__], ["--ca-file", "PEM"]),
    ],
)
def test_a_wrong_option_is_one_line(xapp, options, words):
    assert_one_line(cran_sim("run", "--url", xapp.url, *options), *words)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("{name: campus, extends: reference}", ["no site 'campus'", "reference"]),
        ("{name: reference, extends: reference, rus: [{id: a, x_m: 1, y_m: 1}]}", ["other RUs"]),
    ],
)
def test_another_site_is_one_line(xapp, tmp_path, content, words):
    (tmp_path / "site.yaml").write_text(content)
    assert_one_line(cran_sim("run", "--url", xapp.url, "--site", tmp_path / "site.yaml"), *words)


def test_a_chosen_port_that_is_taken_is_one_line(xapp):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_one_line(cran_sim("run", "--url", xapp.url, "--port", taken.getsockname()[1]), "--port")


def test_the_token_is_sent_and_never_shown(start_xapp):
    run = ("run", "--url", start_xapp(env={"CRAN_XAPP_TOKEN": "right-one"}).url, "--epochs", 1)
    refused = cran_sim(*run, "--token", "wrong-one")
    assert_one_line(refused, "refused the token", "CRAN_SIM_TOKEN")
    assert "wrong-one" not in refused.stderr
    assert result_of(*run, env={"CRAN_SIM_TOKEN": "right-one"})["policies"]["pchac"]["asleep"] > 0


def test_it_outlasts_an_xapp_that_comes_late_and_goes(start_xapp, tmp_path):
    port = free_port()
    quiet = ("--set", "peak_users=25", "--policy", "pchac")
    with Sim(tmp_path, "run", "--url", f"127.0.0.1:{port}", "--wait", 0, "--interval", 0.1, *quiet) as sim:

        def up_and_saving():
            metrics = sim.metrics()
            return metrics["cran_sim_xapp_up",], metrics["cran_sim_sleeping_rus", "pchac"] > 0

        assert up_and_saving() == (0, False)
        xapp = start_xapp("--port", port)
        wait_for(lambda: up_and_saving() == (1, True))
        xapp.process.kill()
        wait_for(lambda: up_and_saving() == (0, False))
        sim.process.send_signal(signal.SIGTERM)
        assert sim.process.wait(30) == 0
    assert "answers again" in sim.stderr
    assert "The xApp gave no decision in" in sim.stdout
