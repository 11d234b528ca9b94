"""Mixed precision, Tiki-Taka, convolutions and trained starts, as users run them."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from sklearn.datasets import load_digits

import synloom
from synloom.host.api import load_job
from synloom.host.engines.pulse.algorithms import symmetry_point
from synloom.host.runs.runner import begin
from synloom.host.runs.targets import open_target
from synloom.sim_models.errors import SynloomError
from synloom.sim_models.pulse.device import PulseDevice, emulate

ALGORITHMS = ("pulses", "mixed-precision", "tiki-taka")
SINGLE = {"training.scheme": "reference", "training.rule": "plain"}
KERNELS = {"network.convolutions": [8], "network.kernel": 3, "network.hidden": []}
STEEP = PulseDevice.from_parameters(100, 6, 8)


def accuracy(keys, device="ideal", **options):
    return synloom.run("digits-pulse", overrides=keys, device=device, **options).figures["accuracy"]


def test_both_algorithms_rescue_an_asymmetric_device():
    direct, *others = (accuracy(SINGLE | {"training.algorithm": a}, STEEP) for a in ALGORITHMS)
    assert min(others) > max(0.92, direct + 0.05)


def test_the_choppers_take_out_an_error_in_the_reference():
    keys = SINGLE | {"training.algorithm": "tiki-taka", "training.reference_error_share": "30%"}
    assert accuracy(keys, STEEP) > 0.92
    assert accuracy(keys | {"training.chop_readings": 32768}, STEEP) < 0.8


@pytest.mark.parametrize("nonlinearities", [(3.5, 4.5), (1, 6), (0, 0)])
def test_alternate_pulses_end_at_the_symmetry_point(nonlinearities):
    device = PulseDevice.from_parameters(400, *nonlinearities)
    end = emulate(device, [1, -1] * 1000, 0.5, devices=16)[:, -1].mean()
    assert symmetry_point(device) == pytest.approx(end, abs=0.02)


@pytest.mark.parametrize("rule", ["gated", "plain", "sign"])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_convolutions_learn_under_every_rule_and_algorithm(rule, algorithm):
    keys = KERNELS | {"training.rule": rule, "training.algorithm": algorithm}
    assert accuracy(keys, epochs=12) > (0.7 if rule == "sign" else 0.92)


def test_a_run_on_a_physical_array_matches_and_is_reported(tmp_path):
    keys = KERNELS | {"training.algorithm": "tiki-taka", "array.wire_ohms": 5, "array.rows": 40}
    keys |= {"readout.adc_bits": 8, "device.drift_share": 0.05, "device.g_max": 1e-5}
    options = {"overrides": keys, "device": "asymmetric"}
    figures = synloom.run("digits-pulse", out=tmp_path / "run", epochs=12, **options).figures
    assert figures["accuracy"] > 0.88 and figures["energy"]["reads"] > 0
    assert "Tiki-Taka" in (tmp_path / "run/report.html").read_text()
    assert synloom.check("digits-pulse", on="rtl", limit=30, epochs=2, **options)


@pytest.mark.parametrize("algorithm", ALGORITHMS[1:])
def test_it_matches_under_cocotb(algorithm):
    x = np.random.default_rng(1).integers(256, size=(4, 4, 4), dtype=np.uint8)
    keys = {"network.convolutions": [2, 2], "network.kernel": [2, 1], "network.pool": [2, 1]}
    keys |= {"network.hidden": [], "training.algorithm": algorithm, "training.substeps": 2}
    data, keys = (x, [0, 0, 0, 1]) * 2, keys | {"training.slots": 1, "training.rule": "sign"}
    verdict = synloom.check("digits-pulse", data, on="cocotb", overrides=keys, epochs=1)
    assert verdict and verdict.figures["counters"]["pulses"] > 0


def test_the_classifier_takes_both_keys():
    x, y = load_digits(return_X_y=True)
    keys = {"algorithm": "mixed-precision", "convolutions": (8,), "kernel": 3, "epochs": 10}
    fitted = synloom.PulseClassifier((), picture=(8, 8), **keys).fit(x[::2], y[::2])
    assert fitted.score(x[1::2], y[1::2]) > 0.92 and "accumulators" in fitted.state_.regions
    with pytest.raises(SynloomError, match="needs grey pictures"):
        synloom.PulseClassifier((), **keys).fit(x, y)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"network.convolutions": [4, 4]}, "convolution 2 gets 2 × 2 pixels"),
        ({"network.convolutions": [4], "network.pool": [2, 2]}, "one pool for all 1"),
        ({"training.algorithm": "tiki-taka", "training.scheme": "refresh"}, "leave out scheme"),
        (KERNELS | {"readout.noise": "fixed", "device.read_noise_share": 0.01}, "neither"),
    ],
)
def test_what_cannot_be_built_is_refused(keys, message):
    with pytest.raises(SynloomError, match=message):
        load_job("digits-pulse", None, keys)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Random kernels, and a last layer fitted by least squares to inputs of (pixel − 4) / 8."""
    x, y = load_digits(return_X_y=True)
    random = np.random.default_rng(1)
    kernels, bias = random.normal(size=(8, 1, 3, 3)), random.normal(size=8)
    patches = np.lib.stride_tricks.sliding_window_view(
        (x.reshape(-1, 8, 8) - 4) / 8, (3, 3), (1, 2)
    )
    maps = np.einsum("nyxij,cij->ncyx", patches, kernels[:, 0]) + bias[:, None, None]
    features = maps.clip(0).reshape(-1, 8, 3, 2, 3, 2).max(axis=(3, 5)).reshape(len(x), -1)
    features = np.pad(features, [(0, 0), (0, 1)], constant_values=1)
    head = np.linalg.solve(features.T @ features + 100 * np.eye(73), features.T @ np.eye(10)[y])
    constants = {"k": kernels, "b": bias, "w": head[:-1], "c": head[-1]}

    def save(**convolution):
        nodes = [
            helper.make_node("Conv", ["x", "k", "b"], ["z"], "first", **convolution),
            helper.make_node("Relu", ["z"], ["r"]),
            helper.make_node("MaxPool", ["r"], ["p"], kernel_shape=[2, 2], strides=[2, 2]),
            helper.make_node("Flatten", ["p"], ["f"]),
            helper.make_node("Gemm", ["f", "w", "c"], ["y"]),
        ]
        ends = [
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
            for name, shape in (("x", [1, 1, 8, 8]), ("y", [1, 10]))
        ]
        tensors = [numpy_helper.from_array(np.float32(v), name) for name, v in constants.items()]
        graph = helper.make_graph(nodes, "digits", *ends, tensors)
        path = tmp_path_factory.mktemp("models") / "digits.onnx"
        onnx.save(
            helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8),
            path,
        )
        return KERNELS | {"start.source": str(path), "start.mean": 4, "start.deviation": 8}

    return save


@pytest.mark.parametrize("scheme", ["refresh", "push-pull", "reference"])
def test_the_ideal_device_holds_a_trained_network(model, scheme):
    keys = model() | {"training.scheme": scheme}
    figures = synloom.run("digits-pulse", overrides=keys, epochs=1).figures
    assert figures["float_accuracy"] > 0.95
    assert figures["accuracy_as_programmed"] == pytest.approx(figures["float_accuracy"], abs=0.02)


def test_training_wins_back_what_programming_lost(model, tmp_path):
    keys = model() | {"device.stuck_share": 0.05, "training.algorithm": "mixed-precision"}
    run = synloom.run("digits-pulse", overrides=keys, device="asymmetric", out=tmp_path / "run")
    assert run.figures["accuracy_as_programmed"] < 0.85 and run.figures["accuracy"] > 0.93
    assert synloom.run(tmp_path / "run/experiment.toml").digest == run.digest
    assert (tmp_path / "run/kept-start.onnx").exists()


@pytest.mark.parametrize(
    ("convolution", "keys", "message"),
    [
        ({"pads": [0, 0, 1, 1]}, {}, "the layer first cannot be trained"),
        ({}, {"network.hidden": [24]}, r"convolutions = \[8\], kernel = \[3\], pool = \[2\], hid"),
        ({}, {"start.scale": 255}, "near chance"),
        ({}, {"network.gains": [1, 1]}, "leave them out"),
    ],
)
def test_a_start_that_does_not_fit_is_refused(model, convolution, keys, message):
    with pytest.raises(SynloomError, match=message):
        load_job("digits-pulse", None, model(**convolution) | keys)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_neither_a_trace_nor_threads_change_a_bit(algorithm, tmp_path, monkeypatch):
    keys = KERNELS | SINGLE | {"training.algorithm": algorithm, "training.slots": 5}

    def run(more):
        job = load_job("digits-pulse", overrides=keys | more, device="epiram", epochs=1, limit=60)
        session = begin(job, open_target(job, "golden"))
        job.run_stage(session, 0)
        state = session.read("conductances").tolist(), session.read_counters()
        return *state, job.outputs["scores"].tolist()

    whole = run({})
    monkeypatch.setattr("synloom.sim_models.pulse.network.PART_PRODUCTS", 20_000)
    assert run({"training.save_pulses": str(tmp_path / "pulses.csv")}) == whole


@pytest.mark.parametrize(
    ("device", "noise", "least"),
    [
        ("asymmetric", 0.015, 0.9),
        ("asymmetric", 0.03, 0.9),
        ("epiram", 0.05, 0.88),
        ("taox-hfox", 0, 0.6),
    ],
)
def test_tiki_taka_paces_itself_by_the_devices_noise(device, noise, least):
    keys = {"training.algorithm": "tiki-taka", "device.read_noise_share": noise}
    assert accuracy(keys, device) > least


def test_kernels_of_few_weights_do_not_die():
    assert accuracy(KERNELS | {"network.kernel": 1}) > 0.75


def test_a_key_that_does_nothing_is_pointed_out():
    keys = {"training.algorithm": "mixed-precision", "training.substeps": 9, "start.mean": 0.5}
    keys |= {"training.reference_error_share": 0.2, "network.kernel": 3, "network.pool": 2}
    idle = [note.split()[0] for note in load_job("digits-pulse", overrides=keys).notes]
    assert idle == ["training.reference_error_share", "network.kernel", "start.mean"]
