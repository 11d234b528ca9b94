"""What an exported engine is loaded with, and what it must then give."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ....driver.machine import GoldenMachine
from ....driver.packing import beats, pack, record_count, take
from ....driver.spaces import counter_bytes, region_words, settings_bytes
from ....rtl.design import Design
from ....rtl.layout import COUNTERS, CYCLES, SETTINGS, Region
from ....rtl.shell import CONTROL_FIELDS
from ....sim_models.fixed import Array, Field
from ....sim_models.model import Records
from ....testbench.export import write_hex
from ....testbench.simulated import integers
from ..job import Job
from ..runner import Checkpoint, begin
from ..usage import CODINGS, Witness
from . import sheet

EXAMPLE_BEATS = 16


class Contents:
    """Runs the golden model as the export's user would: load, test, and train a little."""

    def __init__(self, job: Job, design: Design, point: Checkpoint | None) -> None:
        self.job, self.design, self.point = job, design, point
        self.layout = layout = design.layout
        witness = Witness(GoldenMachine(job.model(), layout))
        session = begin(job, witness, point=point)
        self.images = {region.name: session.read(region.name) for region in layout.regions}
        self.counters = session.read_counters()
        self.usage = job.demonstrate(session, None)
        self.passes = list(witness.passes)
        count = len(self.passes)
        self.order = [f"pass{n + 1}" for n in range(count)] if count > 1 else ["infer"]
        self.sets = {name: p.settings for name, p in zip(self.order, self.passes, strict=True)}
        self.lesson = job.prepare_training(session, point is not None, None)
        self.for_training = {name: session.read(name) for name in self.images}
        if self.lesson:
            self.sets["train"] = training = dict(session.settings)
            self.sets |= {name: training | more for name, more in self.usage.variants.items()}
            session.process(self.lesson)
        self.learnt = session.state()

    def write(self, name: str, folder: Path) -> dict[str, Any]:
        """Write the images and the test set, and give the data sheet's part on them."""
        layout, sample = self.layout, self.layout.sample
        (folder / "test").mkdir()

        def space(file: str, data: bytes) -> str:
            write_hex(folder / file, data, 8)
            return file

        sets = {
            title: {
                "file": space(f"{name}_settings_{title}.hex", settings_bytes(layout, values)),
                "values": values,
            }
            for title, values in self.sets.items()
        }
        return {
            "about": layout.about,
            "trained": self.point is not None,
            "usage": self.usage.text,
            "patience": layout.patience,
            "control": sheet.record(CONTROL_FIELDS),
            "settings": {"space": SETTINGS, **sheet.record(layout.settings), "sets": sets},
            "counters": {
                "space": COUNTERS,
                **sheet.record([*layout.counter_fields, CYCLES]),
                "file": space(f"{name}_counters.hex", counter_bytes(layout, self.counters)),
                "values": self.counters | {CYCLES.name: 0},
            },
            "regions": [self._region(region, name, folder) for region in layout.regions],
            "sample": sheet.record(sample.fields)
            | {"vector": sample.vector and sample.vector.name},
            "beat": sheet.record(sample.beat) | {"lanes": sample.lanes},
            "result": sheet.record(layout.result),
            "coding": self.usage.coding and self.usage.coding | self._rule(),
            "classifier": self._classifier(),
            "test": self._test(folder),
        }

    def _rule(self) -> dict[str, str]:
        return {"rule": CODINGS[self.usage.coding["kind"]]} if self.usage.coding else {}

    def _region(self, region: Region, name: str, folder: Path) -> dict[str, Any]:
        def image(file: str, values: Array) -> str:
            write_hex(folder / file, integers(region_words(region, values)), 8 * region.word_bytes)
            return file

        before = after = mask = None
        if self.lesson and (self.for_training[region.name] != self.images[region.name]).any():
            before = image(f"{name}_training_{region.name}.hex", self.for_training[region.name])
        if self.lesson and region.state:
            after = image(f"test/learnt_{region.name}.hex", self.learnt.regions[region.name])
            mask = image(f"test/mask_{region.name}.hex", np.full(region.shape, -1))
        return sheet.region(region) | {
            "space": self.layout.space(region.name),
            "file": image(f"{name}_image_{region.name}.hex", self.images[region.name]),
            "training_file": before,
            "learnt_file": after,
            "mask_file": mask,
        }

    def _classifier(self) -> dict[str, Any] | None:
        usage, data = self.usage, getattr(self.job, "data", None)
        if usage.features is None or usage.coding is None or usage.scores is None:
            return None
        scores = self.passes[-1].results[usage.scores]
        return {
            "features": usage.features.shape[1],
            "columns": data and data.columns,
            "categories": data and data.categories,
            "picture": data and data.picture,
            "scaling": data and vars(data.scaling),
            "labels": data and data.classes,
            "scores_field": usage.scores,
            "scores": scores.size // len(usage.features),
            "results": len(scores) // len(usage.features),
            "accuracy": None if usage.labels is None else np.mean(usage.labels == usage.answers),
        }

    def _test(self, folder: Path) -> dict[str, Any]:
        layout, usage, first = self.layout, self.usage, self.passes[0]
        sample, results = layout.sample, self.passes[-1].results
        test: dict[str, Any] = {"passes": self.order, "count": record_count(first.samples)}
        test |= dict.fromkeys(("features", "samples", "training"))
        if self._classifier():
            assert usage.features is not None and usage.answers is not None
            truth = np.full(len(usage.answers), -1) if usage.labels is None else usage.labels
            columns = {"truth": truth, "answer": usage.answers, "feature": usage.features}
            test["features"] = _write_csv(folder, "features", columns)
        else:
            test["samples"] = _write_csv(folder, "samples", _in_order(sample.fields, first.samples))
        test["results"] = _write_csv(folder, "results", _in_order(layout.result, results))
        if self.lesson:
            test["training"] = _write_csv(folder, "training", _in_order(sample.fields, self.lesson))
        cut = integers(pack(sample.beat, beats(sample, take(first.samples, slice(1)))))
        answer = take(first.results, slice(1))
        test["first"] = {
            "beat_count": len(cut),
            "beats": [f"{beat:x}" for beat in cut[:EXAMPLE_BEATS]],
            "result": {name: values[0] for name, values in answer.items() if len(values)},
        }
        return test


def _in_order(fields: Sequence[Field], records: Records) -> Records:
    return {field.name: records[field.name] for field in fields}


def _write_csv(folder: Path, title: str, columns: Mapping[str, Array]) -> str:
    import pyarrow
    import pyarrow.csv

    flat = {}
    for name, values in columns.items():
        numbers = values.astype(np.uint8) if values.dtype == bool else values
        if numbers.ndim == 1:
            flat[name] = numbers
        else:
            flat |= {f"{name}{n}": column for n, column in enumerate(numbers.T)}
    pyarrow.csv.write_csv(pyarrow.table(flat), folder / (file := f"test/{title}.csv"))
    return file
