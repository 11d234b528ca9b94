"""Imported networks on the ideal device, against the originals and against the gateware."""

import json

import numpy as np
import onnx
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import synloom
from onnx_graphs import Graph, random_model
from synloom.boards.table import find_board
from synloom.host.api import load_job
from synloom.host.networks import evaluation, read_network
from synloom.host.runs.runner import run_job
from synloom.host.runs.targets import open_target
from synloom.sim_models.pulse.device import PulseDevice

ANY_LABELS = {"data.checks": False, "data.channels": "last"}
FINE = PulseDevice.from_parameters(4096, read_noise_floor_share=0.0)
CIFAR = {
    "resnet8": {"data.scale": 1},
    "resnet14": {"data.mean": [0.485, 0.456, 0.406], "data.deviation": [0.229, 0.224, 0.225]},
}


def random_case(seed, folder, count):
    onnx.save(random_model(seed), path := folder / "model.onnx")
    network = read_network(path)
    x = np.random.default_rng(seed).random((count, *network.size), np.float32)
    return path, (x, np.arange(count) % network.sizes[-1][2]), network


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs_agree_with_floating_point(seed, tmp_path):
    """As well as floating point does when its tensors are rounded in the same units."""
    path, data, original = random_case(seed, tmp_path, 70)
    job = load_job(path, data, ANY_LABELS | {"array.rows": (5, 16, 256)[seed % 3]}, device=FINE)
    network, units = job.imported.network, job.imported.calibration.units
    tensors = [job.data.test_x.reshape(data[0].shape).astype(float)]
    for layer, unit in zip(network.layers, units[1:], strict=True):
        values = evaluation._unclipped(layer, [tensors[source] for source in layer.sources])
        tensors.append(np.round(values.clip(layer.low, layer.high) / unit) * unit)
    wanted = evaluation.evaluate(original, data[0])[-1].reshape(70, -1)
    result = run_job(job, open_target(job, "golden"))
    error = (result.outputs["scores"] * units[-1] - wanted).std()
    assert error < 1.5 * (tensors[-1].reshape(70, -1) - wanted).std() + 0.002 * wanted.std()
    assert error < 0.06 * wanted.std() and result["agreement"] > 0.9


@pytest.mark.parametrize("seed", range(6))
def test_random_graphs_match_on_rtl(seed, tmp_path):
    path, data, _ = random_case(seed, tmp_path, 9)
    keys = {"array.rows": (3, 8, 256)[seed % 3], "readout.adc_bits": 9}
    keys |= {"build.lanes": (1, 3, 8)[seed // 2], "build.rows": 2 ** (seed % 4)}
    verdict = synloom.check(
        path, data, overrides=ANY_LABELS | keys, device=("pcm", "ideal")[seed % 2]
    )
    assert verdict.match and verdict.result.outputs["scores"].std(axis=0).any()


def test_scores_are_the_networks_outputs(tmp_path):
    graph, random = Graph((6,)), np.random.default_rng(0)
    weights, bias = random.normal(size=(6, 3)), np.array([5.0, -40, 0.25])
    graph.add("Gemm", "x", weights, bias)
    onnx.save(graph.model(), path := tmp_path / "dense.onnx")
    x = random.normal(size=(200, 6))
    result = synloom.run(path, (x, np.arange(200) % 3), overrides=ANY_LABELS)
    errors = result.outputs["scores"] * result["score_unit"] - (x @ weights + bias)
    assert np.abs(errors.mean(axis=0)).max() < 0.01 and errors.std() < 0.04


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("load", [load_wine, load_breast_cancer, load_digits])
def test_a_scikit_learn_pipeline_on_features_of_any_size(load):
    x, y = load(return_X_y=True)
    x = np.column_stack([x, 1000 + x[:, 1] / x[:, 1].max(), np.full(len(x), 0.5)])
    mlp = make_pipeline(StandardScaler(), MLPClassifier([12], max_iter=150, random_state=0))
    result = synloom.run(mlp.fit(x[::2], y[::2]), (x[::2], y[::2], x[1::2], y[1::2]))
    assert result["float_accuracy"] == mlp.score(x[1::2], y[1::2])
    assert result["agreement"] > 0.98


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_scaler_in_a_pipeline_puts_the_same_weights_on_the_devices():
    x, y = load_wine(return_X_y=True)
    mlp = make_pipeline(StandardScaler(), MLPClassifier([12], max_iter=50, random_state=0)).fit(
        x, y
    )
    whole, bare = load_job(mlp, (x, y)), load_job(mlp[1], (mlp[0].transform(x), y))
    assert whole.shape == bare.shape
    assert np.allclose(whole.tiles.tiles[0].targets, bare.tiles.tiles[0].targets, atol=1e-4)


@pytest.mark.parametrize("key", ["data.limit", "data.validate_on"])
def test_a_set_that_is_sorted_by_label_is_not_cut_to_one_label(key):
    x, y = load_digits(return_X_y=True)
    order = np.argsort(y)
    keys = {"data.validate_on": None, key: 100}
    assert len(set(load_job("digits-onnx", (x[order], y[order]), keys).data.test_y)) == 10


def test_threads_and_limits_change_no_score(monkeypatch):
    whole = synloom.run("digits-onnx", device="pcm").outputs["scores"]
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 3)
    monkeypatch.setattr("synloom.sim_models.graph.model.CHUNK_VALUES", 1)
    part = synloom.run("digits-onnx", device="pcm", limit=200).outputs["scores"]
    assert np.array_equal(part, whole[:200])


def test_a_saved_run_needs_neither_its_model_nor_its_data(cli, tmp_path):
    path, (x, y), _ = random_case(1, tmp_path, 20)
    np.savez(data := tmp_path / "data.npz", x=x, y=y)
    keys = [f"--set={key}={json.dumps(value)}" for key, value in ANY_LABELS.items()]
    cli("run", path, "--data", data, *keys, "--out", run := tmp_path / "run")
    path.unlink(), data.unlink()
    scores = synloom.load_run(run).result.outputs["scores"]
    assert np.array_equal(synloom.predict(run, x).scores, scores)
    assert synloom.run(run / "experiment.toml").digest == synloom.load_run(run).result.digest
    assert "Each layer against floating point" in (run / "report.html").read_text("utf-8")


def test_a_saved_run_predicts_with_the_devices_of_its_last_time(tmp_path):
    keys = {"device.read_noise_floor_share": 0}
    result = synloom.run("digits-onnx", device="pcm", after="1s,1y", overrides=keys, out=tmp_path)
    found = synloom.predict(tmp_path, load_digits().images[-450:])
    assert np.array_equal(found.scores, result.outputs["scores"])


def test_a_sweep_over_a_network():
    found = synloom.sweep("digits-onnx", {"readout.adc_bits": [2, 8]}, seeds=1, workers=1)
    coarse, fine = (run["agreement"] for run in found.runs)
    assert coarse < 0.9 < 0.98 < fine


def test_each_board_gets_a_build_that_suits_it():
    job = load_job("digits-onnx")
    small, large = (job.design(find_board(name).resources) for name in ("icebreaker", "ulx3s-85f"))
    assert small.fits(find_board("icebreaker").resources) and not large.sprams
    assert large.schedule.cycles < small.schedule.cycles / 4


@pytest.mark.data
def test_mnist_cnn_agrees_with_floating_point(data_folder):
    result = synloom.run(data_folder / "models/mnist_cnn.onnx", "mnist")
    assert result["float_accuracy"] == 0.9893 and result["agreement"] >= 0.995


@pytest.mark.data
@pytest.mark.parametrize("name", CIFAR)
def test_the_resnets_agree_with_floating_point(name, data_folder):
    model, data = (
        data_folder / "models" / x for x in (f"{name}_cifar10.onnx", "cifar10_test100.npz")
    )
    assert synloom.run(model, data, overrides=CIFAR[name])["agreement"] >= 0.97
