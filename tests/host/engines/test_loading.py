from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from synloom import SynloomError
from synloom.host.engines.loading import load_experiment, preset_names


def keys(table, prefix=""):
    for key, value in table.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from keys(value, f"{prefix}{key}.")


scalars = st.integers() | st.floats() | st.booleans() | st.text(max_size=5)
values = scalars | st.lists(scalars, max_size=3) | st.dictionaries(st.text(max_size=3), scalars)


@settings(max_examples=400)
@given(st.sampled_from(preset_names()), st.data(), values)
def test_any_value_of_any_key_is_taken_or_refused(preset, data, value):
    key = data.draw(st.sampled_from(list(keys(load_experiment(preset).model_dump()))))
    with suppress(SynloomError):
        experiment = load_experiment(preset, {key: value})
        assert load_experiment(experiment) == experiment
