"""The benchmark itself is run by hand. These keep it in step with the product."""

import json
from importlib import import_module
from pathlib import Path

import pytest

from cran_xapp.ran.site_file import reference_site


@pytest.fixture
def part(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    return lambda name: import_module(f"benchmarks.peers.{name}")


def test_the_peers_make_our_decisions(part, tmp_path, monkeypatch):
    workload = part("workload")
    workload.write_spec(tmp_path / "spec.json")
    monkeypatch.setenv("BENCH_SPEC", str(tmp_path / "spec.json"))
    bodies = workload.closed_loop(reference_site(), "dqn", False, 96, seed=0)
    theirs = [
        reply["config"] for reply in part("apps.network").Network().decide(list(map(json.loads, bodies)))
    ]
    assert theirs == workload.bare_decisions(bodies)
    assert len(set(map(str, theirs))) > 1


def test_a_target_is_held_against_the_best_peer(part):
    targets = part("targets")
    figures = {name: {"decisions_per_s": 100, "p50_us": 300} for name in targets.SUBJECTS}
    figures["MLServer"] = {"decisions_per_s": 400, "p50_us": 100}
    figures["ours: dqn, no guard"] = {"decisions_per_s": 800, "p50_us": 150}
    verdicts = [targets.judge(target, figures) for target in targets.TARGETS[:2]]
    assert [(each["against"], each["ratio"], each["met"]) for each in verdicts] == [
        ("MLServer", 2, True),
        ("MLServer", 1.5, False),
    ]
