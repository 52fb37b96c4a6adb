import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from cran_xapp.control.policies.models import ALGORITHMS, Graph
from cran_xapp.ran.site_file import reference_site
from cran_xapp.training.export import to_onnx
from cran_xapp.training.run import settings_for, train


def briefly(algorithm, seed=0):
    site = reference_site()
    return train(algorithm, site, seed, settings=settings_for(algorithm, site, steps=20))


@pytest.fixture(scope="module", params=ALGORITHMS)
def exported(request):
    trained = briefly(request.param)
    return trained, to_onnx(trained.network, trained.contract, trained.training)


def test_onnx_and_torch_agree(exported):
    trained, content = exported
    high = trained.contract.encoder.high
    observations = np.random.default_rng(0).random((1000, len(high)), np.float32) * high
    observations[0], observations[1], observations[2] = 0, 1, high
    session = Graph(content).session
    for size in (1, 2, 7, 1000):
        actions, *scores = session.run(None, {"observation": observations[:size]})
        expected_actions, *expected_scores = trained.outputs(observations[:size])
        assert np.array_equal(actions, expected_actions)
        for ours, theirs in zip(scores, expected_scores, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_a_nan_in_any_layer_reaches_the_action(exported):
    trained, content = exported
    observations = np.ones((2, len(trained.contract.encoder.high)), np.float32)
    spoilt = 0
    for at, tensor in enumerate(onnx.load_from_string(content).graph.initializer):
        if len(tensor.dims) == 2 and 64 in tensor.dims:
            model, values = onnx.load_from_string(content), np.full(tensor.dims, np.nan, np.float32)
            model.graph.initializer[at].CopyFrom(numpy_helper.from_array(values, tensor.name))
            assert np.isnan(Graph(model.SerializeToString())(observations)).all(), tensor.name
            spoilt += 1
    assert spoilt >= 3


def test_the_file_names_no_local_path(exported):
    assert b".py" not in exported[1]


def test_a_seed_repeats_and_another_differs(exported):
    trained, algorithm = exported[0], exported[0].training["algorithm"]
    observations = trained.contract.encoder.high[None] / 2
    scores = [each.outputs(observations)[1] for each in (trained, briefly(algorithm), briefly(algorithm, 1))]
    assert np.array_equal(scores[0], scores[1])
    assert not np.array_equal(scores[0], scores[2])
