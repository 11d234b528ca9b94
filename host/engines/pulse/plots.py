"""Plots of a `pulse` run."""

from collections.abc import Iterator, Sequence

import numpy as np

from ....sim_models.model import Records
from ....sim_models.pulse.device import PulseDevice, emulate
from ....sim_models.pulse.formats import REFERENCE, TOP
from ...runs.plots import classifier_plots, energy_plots, weight_maps
from ...runs.runner import Result
from ...support.page import Plot, Table, literal, new_figure
from .job import PulseJob
from .stdp import TimingJob
from .trends import compared_curves, trends


def stdp_plots(job: TimingJob, result: Result) -> Iterator[Plot]:
    yield timing_window(result.outputs or {})
    yield learnt_synapses(result.outputs or {})
    yield pulse_response([job.device])


def network_plots(job: PulseJob, result: Result) -> Iterator[Plot]:
    data, plain = job.data, job.experiment.task == "classify"
    yield from classifier_plots(data, result, compared_curves(job, result) if plain else None)
    yield from (trend.plot() for trend in (trends(job, result) if plain else ()))
    yield from energy_plots(result.figures)
    layers = job.shape.split(job.pairs(result.state.regions["conductances"]))
    weight = "G − G_ref" if job.tuning.scheme == REFERENCE else "G+ − G−"
    for number, (layer, pairs) in enumerate(zip(job.shape.layers, layers, strict=True), 1):
        weights = (pairs[: layer.inputs, :, 0].astype(float) - pairs[: layer.inputs, :, 1]).T / TOP
        last = number == len(layers)
        titles = data.titles if last else [f"unit {n}" for n in range(layer.columns)]
        caption = f"Layer {number}: each weight {weight}, as a share of the conductance range."
        picture = data.picture if number == 1 else None
        if number <= job.shape.first_dense:
            kernel = job.shape.convolutions[number - 1].kernel
            picture, titles = (kernel, kernel), [f"channel {n}" for n in range(layer.columns)]
        yield weight_maps(f"weights-{number}", caption, weights, titles, picture, weight)
    yield pulse_response([job.device])


def pulse_response(devices: Sequence[PulseDevice]) -> Plot:
    """Each emulated device up its range and down again: the mean and spread of 64."""
    figure = new_figure()
    axes = figure.subplots()
    rows = []
    for device in devices:
        down = 0 if device.potentiation_only else device.pulses_down
        curves = emulate(device, np.repeat([1, -1], [device.pulses_up, down]), devices=64)
        mean, spread, pulses = curves.mean(axis=0), curves.std(axis=0), range(curves.shape[1])
        axes.plot(pulses, mean, label=literal(device.name))
        axes.fill_between(pulses, mean - spread, mean + spread, alpha=0.2, linewidth=0)
        rows += [[device.name, *row] for row in zip(pulses, mean, spread, strict=True)]
    axes.set(
        xlabel="Pulses: potentiation, then depression", ylabel="Share of the conductance range"
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="upper right")
    caption = "The emulated device's response: the mean of 64, ± one standard deviation."
    return Plot(
        "pulse-response", caption, figure, Table(("device", "pulse", "mean", "deviation"), rows)
    )


def timing_window(outputs: Records) -> Plot:
    figure = new_figure()
    axes = figure.subplots()
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.plot(outputs["interval_ms"], outputs["change"], "o", markersize=3)
    axes.set(xlabel="Time from the input's spike to the neuron's (ms)")
    axes.set(ylabel="Change, as a share of the range")
    axes.grid(alpha=0.3)
    numbers = Table.from_columns({name: outputs[name] for name in ("interval_ms", "change")})
    caption = "The spike-timing window, measured on devices at mid-range."
    return Plot("timing-window", caption, figure, numbers)


def learnt_synapses(outputs: Records) -> Plot:
    shares, correlated = outputs["conductances"], outputs["correlated"]
    figure = new_figure()
    axes = figure.subplots()
    for name, chosen in ("correlated", correlated), ("independent", ~correlated):
        axes.bar(np.flatnonzero(chosen), shares[chosen], label=name)
    axes.set(xlabel="Input", ylabel="Share of the conductance range", ylim=(0, 1))
    axes.legend(loc="upper right")
    numbers = Table.from_columns({"correlated": correlated, "conductance": shares})
    return Plot("synapses", "Each synapse after learning; all start at 0.5.", figure, numbers)
