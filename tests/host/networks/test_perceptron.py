import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from synloom import SynloomError
from synloom.host.networks import (
    InputSection,
    evaluate,
    float_labels,
    load_samples,
    network_bytes,
    read_network,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
IRIS = load_iris(as_frame=True)
X, Y = IRIS.data.to_numpy(), IRIS.target.to_numpy()


def mlp(kind=MLPClassifier, **keys):
    return kind(hidden_layer_sizes=(7, 5), solver="lbfgs", max_iter=30, random_state=1, **keys)


@pytest.mark.parametrize(
    "model, y",
    [
        (mlp(), Y),
        (mlp(activation="identity"), Y == 2),
        (make_pipeline(StandardScaler(), mlp()), np.array([7, 3, 5])[Y]),
        (make_pipeline(StandardScaler(with_mean=False), MinMaxScaler((-1, 1)), mlp()), Y > 0),
        (make_pipeline(StandardScaler(with_std=False), "passthrough", mlp()), IRIS.target_names[Y]),
    ],
)
def test_a_perceptron_gives_its_own_probabilities(model, y, tmp_path):
    (tmp_path / "m.onnx").write_bytes(network_bytes(model.fit(X, y)))
    for network in map(read_network, (model, tmp_path / "m.onnx")):
        assert len(network.layers) == 3 + hasattr(model, "steps")  # Its scalers are one layer.
        for found in softmax(evaluate(network, X)[-1][:, 0, 0], 1), network.reference(X):
            np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-4)
        samples = load_samples(InputSection(checks=False), (X[70:], y[70:]), network)
        assert np.array_equal(model.classes_[samples.test_y], y[70:])
        assert np.array_equal(model.classes_[float_labels(network, samples)], model.predict(X[70:]))


def test_columns_are_found_by_their_names(tmp_path):
    network = read_network(make_pipeline(StandardScaler(), mlp()).fit(IRIS.data, Y))
    IRIS.frame.iloc[:, ::-1].to_csv(path := tmp_path / "iris.csv", index=False)
    for source, data in (str(path), None), (None, (IRIS.data.iloc[:, ::-1], Y)):
        samples = load_samples(InputSection(source=source), data, network)
        for found in samples.test_x, samples.read(path)[0], samples.read(IRIS.frame)[0]:
            assert np.array_equal(found.reshape(150, 4), X)
    with pytest.raises(SynloomError, match='no feature "sepal length'):
        load_samples(InputSection(), (IRIS.frame.iloc[:, 1:], Y), network)


@pytest.mark.parametrize(
    "model, y, fault",
    [
        (mlp(), None, "not fitted"),
        (mlp(activation="tanh"), Y, "uses tanh"),
        (mlp(), np.eye(3)[Y], "several labels at once"),
        (mlp(MLPRegressor), Y, "MLPRegressor is no network"),
        (make_pipeline(PCA(), mlp()), Y, "pipeline's PCA"),
        (make_pipeline(MinMaxScaler(clip=True), mlp()), Y, "without clip"),
    ],
)
def test_other_estimators_are_refused(model, y, fault):
    with pytest.raises(SynloomError, match=fault):
        read_network(model if y is None else model.fit(X, y))
