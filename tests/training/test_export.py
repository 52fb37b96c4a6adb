import numpy as np
import pytest
import torch

from cran_xapp.control.policies.contract import CellContract
from cran_xapp.control.policies.models import ALGORITHMS, Graph, shipped_dir
from cran_xapp.errors import InputError
from cran_xapp.ran.site_file import reference_site
from cran_xapp.training.courses import mixed_courses
from cran_xapp.training.export import save_model
from cran_xapp.training.run import Trained, settings_for, shipped_model, train, train_as_paper


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_shipped_graph_agrees_with_its_stored_weights_for_any_number_of_cells(algorithm):
    path, contract = shipped_dir() / f"{algorithm}.onnx", CellContract(preferences=algorithm == "morl")
    graph, trained = Graph(path), Trained(shipped_model(algorithm), contract, {})
    for counts in ((1, 1), (3, 1), (5000, 7)):
        rows = [
            np.random.default_rng(0).random(shape, "f4")
            for shape in zip(counts, contract.widths, strict=True)
        ]
        for ours, theirs in zip(graph(*rows), trained.outputs(*rows), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert b".py" not in path.read_bytes()


def test_a_nan_in_a_paper_model_reaches_its_action():
    trained = train_as_paper("ddpg", reference_site(), settings_for("ddpg", paper=True, steps=2))
    observations = trained.contract.encoder.high[None] / 2
    assert 0 <= trained.outputs(observations)[0].item() < 160
    trained.network.network.actor[0].bias.data[0] = np.nan
    assert np.isnan(trained.outputs(observations)[0]).all()


def test_a_seed_repeats_and_another_differs():
    courses, settings = mixed_courses(0, towns=1, omni_sites=2), settings_for("dqn", steps=2)
    rows = [np.full((1, width), 0.5, "f4") for width in CellContract().widths]
    first, again, other = (train("dqn", courses, settings, seed).outputs(*rows)[0] for seed in (0, 0, 1))
    assert first == again != other


def test_a_module_that_does_not_fit_gets_one_line(tmp_path):
    with pytest.raises(
        InputError, match=r"^cannot export the module for inputs of \[any number, \d+\] and .*$"
    ):
        save_model(torch.nn.Linear(3, 2), CellContract(), tmp_path / "mine.onnx")
    assert not list(tmp_path.iterdir())
