import json
import re
from datetime import UTC, datetime, timedelta
from functools import reduce
from operator import getitem

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from action_shapley.errors import BadInput
from action_shapley.study.loading import load_study, parse_study

STUDY = """\
name: cooling
source: {kind: file, path: telemetry.csv, time: timestamp}
knobs:
  setpoint_c: {min: 17, max: 29, start: 29, prefer: high}
  pump_psi: {choices: [4, 7, 10], prefer: low}
metric: cpu_temp_c
context: [it_load_kw]
goal: {statistic: p99.9, below: 65, window: 1h}
exclude: [{from: 2026-03-02T10:00Z, to: 2026-03-03}]
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "study.yaml"

    def load(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_study(path)

    return load


def refusal(load, text):
    with pytest.raises(BadInput) as error:
        load(text)
    message = str(error.value)
    assert "study.yaml: " in message and "\n" not in message and len(message) < 2000
    return message.split("study.yaml: ", 1)[1]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("name:", "\ufeff---\nName:"),
        ("min: 17", "MIN: '17'"),
        ("min: 17", "min: 017"),
        ("below: 65", "below: 6.5e1"),
        ("prefer: high", "prefer: High"),
        ("p99.9", "'P99,9'"),
        ("1h", "60 minutes"),
        ("1h", "PT1H"),
        ("[it_load_kw]", "it_load_kw"),
        ("2026-03-02T10:00Z", "2026-03-02 12:00:00+02:00"),
        ("2026-03-02T10:00Z", "2026/03/02 10:00 UTC"),
        ("2026-03-02T10:00Z", "1772445600"),
        ("2026-03-02T10:00Z", "1772445600000"),
        ("to: 2026-03-03", "to: 20260303"),
        ("metric:", "guards:\nfor each:\nmetric:"),
        ("{min: 17, max: 29,", "{<<: {min: 17, max: 1}, max: 29,"),
    ],
)
def test_other_spellings_give_the_same_study(load, old, new):
    assert load(STUDY.replace(old, new)).model_dump() == load(STUDY).model_dump()


@given(
    limit=st.floats(-1e20, 1e20),
    period=st.tuples(st.integers(0, 99), st.integers(1, 99)),
    units=st.sampled_from(["{}h{}m", "{} hours {} min", "PT{}H{}M"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    flow=st.booleans(),
    quotes=st.sampled_from([None, "'", '"']),
)
def test_a_goal_comes_back_however_it_is_written(load, limit, period, units, case, flow, quotes):
    goal = {case("below"): limit, case("window"): units.format(*period)}
    text = yaml.safe_dump({case("goal"): goal}, default_flow_style=False, default_style=quotes)
    text = f"{case('goal')}: {json.dumps(goal)}\n" if flow else text.replace("!!float ", "")
    read = load(re.sub("goal:.*\n", lambda _: text, STUDY)).goal
    assert (read.below, read.window) == (limit, timedelta(hours=period[0], minutes=period[1]))


def test_values_are_read_as_meant(load):
    study = load(STUDY.encode("utf-16"))
    assert study.goal.window == timedelta(hours=1)
    assert study.exclude[0].start == datetime(2026, 3, 2, 10, tzinfo=UTC)
    assert study.knobs["pump_psi"].choices == (4, 7, 10)


@pytest.mark.parametrize("word", ["off", "no", "1.10", "007", "1:30", "2026-03-02", "1e3", "0x1F", "42"])
def test_a_name_stays_as_it_was_written(load, word):
    study = load(STUDY.replace("cooling", word).replace("setpoint_c", word))
    assert study.name == word
    assert word in study.knobs


@pytest.mark.parametrize(
    ("old", "new", "place", "fix"),
    [
        ("metric: cpu_temp_c\n", "", "metric: ", "add it"),
        ("context:", "contxt:", "`contxt`", "did you mean `context`"),
        ("below: 65", "below: 6,5", "goal: ", "write numbers as 6.5"),
        ("below: 65", "below:65", "goal: ", "a colon and a space"),
        ("below: 65", "below: 65 °C", "goal.below: ", "no unit"),
        ("below: 65", "below: 1:30", "goal.below: ", "no unit"),
        ("below: 65", "below: true", "goal: ", "give it a value"),
        ("below: 65", "below: inf", "goal.below: ", "finite"),
        ("1h", "3M", "goal.window: ", "minutes or months"),
        ("1h", "P999999D", "goal.window: ", "shorter"),
        ("prefer: low", "prefer: cheap", "knobs.pump_psi.prefer: ", "'low' or 'high'"),
        ("[4, 7, 10]", "[4, x]", "knobs.pump_psi.choices.1: ", "not a number"),
        ("[4, 7, 10]", "[1,000, 2,000]", "knobs.pump_psi", "separators"),
        ("time: timestamp", "time: [a]", "source.time: ", "needs text"),
        ("to: 2026-03-03", "to: 03/04/2026", "exclude.0.to: ", "year first"),
        ("to: 2026-03-03", "to: 2027", "exclude.0.to: ", "year first"),
        ("time: timestamp", "timezone: Europe/Paris", "exclude: ", "2026-03-03 may be in UTC or in Europe/Paris"),
        ("  pump", "\tpump", "line 5: ", "spaces"),
        ("knobs:", "knobs:\u00a0", "line ", "no-break space"),
        ("metric:", "name: again\nmetric:", "line 6: ", "given twice"),
        ("metric:", "---\nmetric:", "line 6: ", "one study"),
        ("cpu_temp_c", "{{ metric }}", "line 6: ", "quotes"),
        ("cpu_temp_c", '"C:\\Users"', "line 6: ", "single quotes"),
        ("cpu_temp_c", "!!python/name:os.getcwd", "line 6: ", "remove the tag"),
        ("telemetry.csv", "*.csv", "line 2: ", "quotes"),
    ],
)
def test_a_mistake_gets_its_place_and_its_fix(load, old, new, place, fix):
    message = refusal(load, STUDY.replace(old, new))
    assert message.startswith(place) and fix in message, message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: &a [*a]", "holds itself"),
        (STUDY + "settle: " + "1" * 200_000, "not a duration"),
        (STUDY + "? " + "k" * 200_000 + "\n: 1", "not a known key"),
        (STUDY.replace("cooling", "Kühlung").encode("cp1252"), "UTF-8"),
        ("", "is not a study"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_what_is_no_study_is_refused(load, text, cause):
    assert cause in refusal(load, text)


def assert_kept_through_saving_or_refused(load, text):
    try:
        study = load(text)
    except BadInput:
        assert refusal(load, text)
    else:
        assert parse_study(study.model_dump(mode="json")).model_dump() == study.model_dump()


@settings(max_examples=300)
@given(st.integers(0, len(STUDY)), st.integers(0, 12), st.text("{}[]:,&*!|>'\"#-?%@ \n\t09.eaPé", max_size=6))
def test_an_edited_file_gives_a_study_or_one_line(load, at, cut, typed):
    text = STUDY[:at] + typed + STUDY[at + cut :]
    assert_kept_through_saving_or_refused(load, text)


def places(value, path=()):
    yield path
    for key, entry in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from places(entry, (*path, key))


EVERY_KEY = parse_study(yaml.safe_load(STUDY)).model_dump_json()
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4) | st.integers(), inner, max_size=3),
    max_leaves=4,
)


@settings(max_examples=300)
@given(st.sampled_from(list(places(json.loads(EVERY_KEY)))[1:]), ANYTHING)
def test_any_value_in_any_field_is_kept_through_saving_or_refused(load, path, value):
    document = json.loads(EVERY_KEY)
    reduce(getitem, path[:-1], document)[path[-1]] = value
    text = yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False)
    assert_kept_through_saving_or_refused(load, text)
