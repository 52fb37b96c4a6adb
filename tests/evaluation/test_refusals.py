import sys
from pathlib import Path

import pytest

from cran_sim_agent.cli.main import main
from cran_sim_agent.evaluation import planning
from cran_xapp.sim.scenario import make_scenario

FORMAT_1 = Path(__file__).parents[1] / "data/format-1/dqn.onnx"
FAULTY = """
from cran_xapp.ran.site import Config

class Mute: ...

class Crashes:
    def propose(self, situation):
        return 1 / 0

class Stray:
    def propose(self, situation):
        return Config("2", 0.7, 0.4, {10})
"""


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "faulty.py").write_text(FAULTY)
    (tmp_path / "broken.onnx").write_text("not a model")
    (tmp_path / "report.html").write_text("mine")
    plan = planning.paper(make_scenario("uniform"), ["faulty.py:Stray"], None, [0])
    (tmp_path / "theirs.json").write_text(plan.model_dump_json())
    (tmp_path / "newer.json").write_text(plan.model_dump_json().replace('"version":1', '"version":2', 1))

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["cran-sim", "evaluate", "--workers", "1", *arguments.split()])
        with pytest.raises(SystemExit, match="2"):
            main()
        assert (tmp_path / "report.html").read_text() == "mine"
        assert not (tmp_path / "reports").exists()
        return capsys.readouterr().err.splitlines()[-1]

    return run


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--policy pchak", "did you mean pchac?"),
        ("--policy nowhere:Policy", "No module named 'nowhere'"),
        ("--policy faulty.py:Absent", "faulty.py defines no Absent"),
        ("--policy faulty.py:Mute", "needs a method `propose"),
        ("--policy faulty.py:Crashes --seeds 1 --set epochs=1", "division by zero (faulty.py, line 8)"),
        ("--policy faulty.py:Stray --seeds 1 --set epochs=1", "RU positions from 0 to 9"),
        ("--policy broken.onnx", "the model broken is corrupt"),
        (f"--policy {FORMAT_1} --random-site 3", "cran-xapp train dqn"),
        ("--csv unit=percent", "--csv: says how to read a trace; add --trace"),
        ("--out .", "report.html exists"),
        ("--out report.html/below", "cannot write to report.html/below"),
        ("--set epochs=200000", "at most 100,000 epochs"),
        ("--site a.yaml --random-site 3", "--site: does not go with --random-site"),
        ("--preset paper --scenario day", "--scenario: does not go with --preset paper"),
        ("--preset paper --set churn=0", "only `epochs`"),
        ("--repeat theirs.json --seeds 3", "--seeds: does not go with --repeat"),
        ("--repeat theirs.json", "runs the code 'faulty.py:Stray'"),
        ("--repeat newer.json", "version"),
        ("--repeat absent.json", "cannot read absent.json"),
    ],
)
def test_bad_input_gets_one_line(refusal, arguments, message):
    line = refusal(arguments)
    assert line.startswith("error: ")
    assert message in line


def test_the_paper_preset_says_how_to_get_torch(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "needs torch; install the train extra" in refusal("--preset paper")
