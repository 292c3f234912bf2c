import gzip
import json
from datetime import datetime, timedelta
from pathlib import Path
from zipfile import ZipFile

import fsspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from action_shapley.errors import BadInput
from action_shapley.pulling import pull_recent
from action_shapley.tidying import tidy
from telemetry.errors import SourceUnavailable
from telemetry.sources.survey import survey
from telemetry.table import ORIGIN, SERIES, TIME
from tests.sources import END, pull, study_of, sweep

EXPORTS = sorted((Path(__file__).parent / "exports").iterdir())
CLEAN = pd.DataFrame(
    {
        TIME: pd.date_range("2026-03-02T10:00Z", periods=4, freq="min", unit="us"),
        "vcpu": [2.0, 2, 4, 4],
        "cpu": [91.5, np.nan, 48.25, 47],
        "traffic": [900.0, 1200, 1500, 2_500_000],
    }
)


def read(folder, content, metric="cpu", **keys):
    (folder / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return pull({"path": "t.csv"} | keys, folder, metric=metric)


def column(folder, cells, name="cpu", separator="\t", **keys):
    lines = [f"vcpu{separator}{name}", *(f'1{separator}"{cell}"' for cell in cells)]
    return read(folder, "\n".join(lines), name, **keys)[name].tolist()


def times(folder, cells, **keys):
    return read(folder, "t|vcpu|cpu\n" + "".join(f"{cell}|1|1\n" for cell in cells), time="t", **keys)[TIME].tolist()


@pytest.mark.parametrize("export", EXPORTS, ids=lambda path: path.name)
def test_every_export_reads_as_the_clean_file(export, tmp_path):
    pull({"path": str(export), "time": "time"}, tmp_path, context="traffic").to_parquet(tmp_path / "handed")
    rows = pd.read_parquet(tmp_path / "handed")[list(CLEAN)].drop_duplicates().sort_values(TIME, ignore_index=True)
    pd.testing.assert_frame_equal(rows, CLEAN)
    assert [name.lower() for name in survey(str(export)).numbers] == ["vcpu", "cpu", "traffic"]


@pytest.mark.parametrize(
    ("name", "cells", "numbers"),
    [
        ("cpu", ["1.234", "2,5", "1.234,5"], [1234, 2.5, 1234.5]),
        ("cpu", ["1,234", "2.5", "1 234.5", "−3", " 1e3 ", "$4"], [1234, 2.5, 1234.5, -3, 1000, 4]),
        ("latency", ["150 ms", "90 ms"], [150, 90]),
        ("latency_ms", ["1.5 s", "90 ms", "500 µs"], [1500, 90, 0.5]),
        ("memory_gib", ["512 MiB", "2 GiB"], [0.5, 2]),
        ("temp", ["21.5 °C", "22"], [21.5, 22]),
    ],
)
def test_numbers_as_people_write_them(tmp_path, name, cells, numbers):
    assert column(tmp_path, cells, name) == pytest.approx(numbers)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["1,234", "5"], r"source\.decimal.*1,234"),
        (["1.5 s", "90 ms"], "mixes units.*cpu_ms"),
        (["5", "timeout"], r"metric: .*t\.csv.*'timeout'.*source\.missing"),
    ],
)
def test_a_number_that_is_not_clear_gets_a_message(tmp_path, cells, words):
    with pytest.raises(BadInput, match=words):
        column(tmp_path, cells)


def test_the_study_settles_what_is_not_clear(tmp_path):
    assert column(tmp_path, ["1,234", "ERR"], decimal=",", missing="err") == pytest.approx([1.234, np.nan], nan_ok=True)
    assert times(tmp_path, ["02/03/2026 11:00"], day_first=True, timezone="Europe/Paris") == [CLEAN[TIME][0]]


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "2026-03-13T10:30:00Z",
            "2026-03-13 12:30+02:00",
            "2026/03/13 10:30",
            "13.03.2026 10:30:00",
            "13/03/26 10:30",
        ),
        *("3/13/2026 10:30:00 AM", "13 Mar 2026 10:30 UTC", "Fri, 13 Mar 2026 10:30:00 GMT", "1773397800"),
        *("1773397800000000000", "20260313103000", "46094.4375"),
        *("2026-03-13T10-30-00", "2026-03-13_10-30", "20260313_103000", "13.03.2026 10.30.00", "202603131030"),
        *("13/Mar/2026:11:30:00 +0100", "2026-03-13T11:30+01:00[Europe/Paris]", "Fri Mar 13 10:30:00 UTC 2026"),
        "Fri Mar 13 2026 11:30:00 GMT+0100 (Central European Standard Time)",
        *("Mar 13, 2026 @ 10:30:00.000", "2026-03-13 11:30:00 +0100 CET"),
    ],
)
def test_times_as_people_write_them(tmp_path, cell):
    assert times(tmp_path, [cell]) == [pd.Timestamp("2026-03-13T10:30Z")]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["02/03/2026 10:00", "03/03/2026 10:00"], r"source\.day_first.*02/03/2026.*swapped"),
        (["13/03/2026 10:00", "03/14/2026 10:00"], "swapped"),
        (["26/03/13 10:00", "26/03/14 10:00"], "the year may come first"),
        (["1.77336E+12"] * 20, "a spreadsheet has dropped"),
        (["10:00:00"], r"source\.time.*'10:00:00'"),
        (["10:00:00.123456"], "not a date and time"),
        (["10:00 02/03/2026"], "swapped"),
        (["Mon 02/03/2026 10:00"], "swapped"),
        (["02 03 2026 10:00"], "not a date and time"),
        (["2603131030", "2603131031"], "year of four digits"),
        (["260313103000"], "neither Unix time"),
    ],
)
def test_a_time_that_is_not_clear_gets_a_message(tmp_path, cells, words):
    with pytest.raises(BadInput, match=words):
        times(tmp_path, cells)


@pytest.mark.parametrize(
    ("name", "cells", "meant"),
    [
        ("t", [20260331, 20260401], ["2026-03-31T00:00Z", "2026-04-01T00:00Z"]),
        ("t", [2026031323, 2026031400], ["2026-03-13T23:00Z", "2026-03-14T00:00Z"]),
        ("t", [2026031340, 2026031400], ["2034-03-15T10:29Z", "2034-03-15T10:30Z"]),
        ("t", [1773397800000, 0, 1773397860], ["2026-03-13T10:30Z", None, "2026-03-13T10:31Z"]),
        ("t", [46094, 46094.25, 46094.5], ["2026-03-13T00:00Z", "2026-03-13T06:00Z", "2026-03-13T12:00Z"]),
        ("date", [46094, 46095], ["2026-03-13T00:00Z", "2026-03-14T00:00Z"]),
        ("elapsed_s", [46080, 46080.5, 46081], ["1970-01-01T12:48Z", "1970-01-01T12:48:00.5Z", "1970-01-01T12:48:01Z"]),
        ("updated_at", [46080, 46140], ["1970-01-01T12:48Z", "1970-01-01T12:49Z"]),
        ("t", [46080, 46140], ["1970-01-01T12:48Z", "1970-01-01T12:49Z"]),
        ("elapsed_ms", [0, 60000], ["1970-01-01T00:00Z", "1970-01-01T00:01Z"]),
        ("Time (min)", [0, 5], ["1970-01-01T00:00Z", "1970-01-01T00:05Z"]),
        ("time_ms", [1773397800000], ["2026-03-13T10:30Z"]),
    ],
)
def test_times_that_are_numbers(tmp_path, name, cells, meant):
    rows = read(tmp_path, f"{name},vcpu,cpu\n" + "".join(f"{cell},1,1\n" for cell in cells), time=name)
    assert rows[TIME].tolist() == pd.to_datetime(meant, format="ISO8601").tolist()


def test_commas_between_cells_do_not_settle_a_comma_inside_one(tmp_path):
    with pytest.raises(BadInput, match=r"source\.decimal"):
        column(tmp_path, ["1,234", "2,345"], separator=",")


@given(
    start=st.datetimes(datetime(2001, 1, 1), datetime(2033, 1, 1)),
    step=st.sampled_from(["min", "17min", "h"]),
    form=st.sampled_from(
        [
            *("%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y-%m-%d %H-%M-%S"),
            *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%H:%M %d.%m.%Y", "%a %d/%m/%Y %H:%M", "%d %b %Y %H:%M"),
        ]
    ),
)
@settings(max_examples=60)
def test_written_times_come_back_or_are_called_ambiguous(tmp_path_factory, start, step, form):
    meant = pd.date_range(start.replace(second=0, microsecond=0), periods=30, freq=step, tz="UTC")
    try:
        assert times(tmp_path_factory.mktemp("times"), meant.strftime(form)) == list(meant)
    except BadInput as error:
        assert "day_first" in str(error) and meant.day.max() <= 12


@given(st.lists(st.sampled_from(["1,{},a", "1,{}", "1,{},,", "", "# note", ",,"]), min_size=1, max_size=30))
def test_ragged_rows_keep_their_place(tmp_path_factory, forms):
    lines = [form.format(number) for number, form in enumerate(["1,{}", *forms])]
    rows = read(tmp_path_factory.mktemp("ragged"), "Export\n\nvcpu,cpu,note\n" + "\n".join(lines))
    assert rows["cpu"].tolist() == [number for number, line in enumerate(lines) if line.startswith("1")]


def test_ragged_rows_keep_their_place_across_the_blocks_of_a_large_file(tmp_path):
    lines = (f"1,{number}" + f",{'x' * 500}" * bool(number % 7) for number in range(30_000))
    assert read(tmp_path, "vcpu,cpu,note\n" + "\n".join(lines))["cpu"].tolist() == list(range(30_000))


@settings(max_examples=80)
@given(st.sampled_from(EXPORTS), st.floats(0, 1), st.integers(0, 12), st.text('{}[]:,;"\n\t -+.09eé\0', max_size=4))
def test_an_edited_export_gives_rows_or_one_line(tmp_path_factory, export, at, cut, typed):
    content = export.read_bytes()
    at = int(at * len(content))
    (file := tmp_path_factory.getbasetemp() / "edited").write_bytes(content[:at] + typed.encode() + content[at + cut :])
    try:
        rows = pull({"path": str(file), "time": "time"}, file.parent, context="traffic")
    except BadInput as error:
        assert str(error).isprintable() and len(str(error)) < 3000
    else:
        assert rows[list(CLEAN)].dtypes.equals(CLEAN.dtypes)


@given(
    values=st.lists(st.floats(-1e9, 1e9).map(lambda value: round(value, 2)), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Café cpu export\n\n"]),
)
def test_the_way_a_file_is_saved_does_not_matter(tmp_path_factory, values, separator, mark, encoding, newline, title):
    table = pd.DataFrame({" vCPU": 2, "CPU ": values, "site": "Zürich"})
    text = title + table.to_csv(sep=separator, decimal=mark, index=False, lineterminator="\n")
    assert (
        read(tmp_path_factory.mktemp("saved"), text.replace("\n", newline).encode(encoding))["cpu"].tolist() == values
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("vcpu,cpus\n1,2\n", r"study\.yaml: metric: .*t\.csv: has no column `cpu`; did you mean `cpus`"),
        ("vcpu,cpu,cpu\n1,2,3\n", "2 columns named `cpu`"),
        ("vcpu,cpu\n1,2\n1,2,5\n1,3\n", "line 3 has 3 cells"),
        ('vcpu,cpu,note\n1,2,"5 inch\n1,3,\n', "quote .* is not closed near '5 inch'"),
        ('vcpu,note,cpu\n1,,1\n1,,1\n1,"5,2\n1,,3\n', "quote .* is not closed"),
        ('vcpu,note,cpu\n1,"5,2\n1,,3\n1,"7,4\n', "quote .* is not closed"),
        ("vcpu,cpu,load\n1,2,3\nvcpu,load,cpu\n1,3,2\n", "repeats its header with 'load' in the place of 'cpu'"),
        ("vcpu   cpu\n   1  20.5\n", "lines its columns up with spaces"),
        pytest.param("x" * 300_000, "damaged", id="one long line"),
        ("", "is empty"),
        ("vcpu,cpu\n", "has no rows"),
        (b"PK\x03\x04\0\0\0\x08", "is not CSV"),
        (b"PAR1 and no more", "damaged"),
        ('{"rows": []}', "query_range"),
        ('[{"vcpu": 1, "cpu": 2}]', "query_range"),
        ('{"status": "success", "data": {"result": [{"values": [[1773397800000, "1"]]}]}}', "in seconds"),
    ],
)
def test_a_wrong_file_names_the_cause(tmp_path, content, words):
    with pytest.raises(BadInput, match=words):
        read(tmp_path, content)


def test_a_note_of_two_lines_and_a_repeated_header_lose_no_row(tmp_path):
    text = 'vcpu,cpu,note\n1,2,"new disk,\nnew fan"\nvcpu,cpu,note\n1,3,\n'
    assert read(tmp_path, text)["cpu"].tolist() == [2, 3]


@pytest.mark.parametrize("time", ["date", "time"])
def test_a_date_and_a_time_in_columns_of_their_own_are_joined(tmp_path, time):
    text = "Date;Time;vcpu;cpu\n02.03.2026;10:00;1;2\n02.03.2026;10:01;1;3\n"
    assert read(tmp_path, text, time=time, day_first=True)[TIME].tolist() == CLEAN[TIME][:2].tolist()


@pytest.mark.parametrize(
    ("pods", "series"),
    [(np.arange(60), 1), (np.random.default_rng(0).integers(0, 5, 60), 1), (np.arange(60) // 20, 3)],
    ids=["one a row", "any of five", "replaced"],
)
@pytest.mark.parametrize("hosts", [1, 2])
@pytest.mark.parametrize("long", [False, True])
def test_a_pod_that_changes_with_the_rows_is_no_host(tmp_path, pods, series, hosts, long):
    rows = pd.concat(sweep(60, host).assign(host=f"vm/{host}", pod=pods) for host in range(hosts))
    (rows.melt(["time", "host", "pod"]) if long else rows).to_csv(tmp_path / "t.csv", index=False)
    source = {"path": "t.csv", "time": "time"}
    telemetry = tidy(study_of(source), pull(source, tmp_path))
    assert (telemetry.step_seconds, telemetry.rows[SERIES].nunique()) == (60, series * hosts)


def test_hosts_that_are_sampled_in_turn_stay_apart(tmp_path):
    rows = sweep(60).assign(pod=np.arange(60) % 3)
    assert read(tmp_path, rows.to_csv(), time="time")[ORIGIN].nunique() == 3
    assert read(tmp_path, rows.to_csv())[ORIGIN].nunique() == 3
    assert ORIGIN not in read(tmp_path, rows.assign(pod=range(60)).to_csv())


def test_rows_that_run_backwards_need_their_timestamps(tmp_path):
    with pytest.raises(BadInput, match="newest row first; add `time: time`"):
        read(tmp_path, sweep(20)[::-1].to_csv())


def test_the_sums_under_a_table_are_no_rows(tmp_path):
    assert read(tmp_path, "run,vcpu,cpu\n1,2,3\n2,4,5\nMax,4,5\nTotal:,6,8\n")["cpu"].tolist() == [3, 5]
    assert read(tmp_path, "core,vcpu,cpu\ntotal,2,3\ntotal,4,5\n")["cpu"].tolist() == [3, 5]


def test_a_series_may_be_spelled_anew_on_each_row(tmp_path):
    text = "time,name,value\n0,vcpu,2\n0,cpu,5\n0,state,up\n60,vCPU,4\n60, cpu ,6\n"
    assert read(tmp_path, text)[["vcpu", "cpu"]].values.tolist() == [[2, 5], [4, 6]]


def save_reply(file, rows, encoding="utf-8", **labels):
    stamps = rows["time"].dt.as_unit("s").astype(int)
    result = [
        {"metric": {"__name__": name, **labels}, "values": list(zip(stamps, rows[name].astype(str), strict=True))}
        for name in ("vcpu", "cpu")
    ]
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"status": "success", "data": {"result": result}}), encoding)


def test_replies_with_one_name_in_several_folders_are_all_read(tmp_path):
    rows = sweep(60)
    save_reply(tmp_path / "monday" / "reply.json", rows[:30], "utf-16")
    save_reply(tmp_path / "tuesday" / "reply.json", rows[30:][::-1], "utf-8-sig")
    assert pull({"path": "*/reply.json"}, tmp_path)["cpu"].tolist() == rows["cpu"].tolist()


@pytest.mark.parametrize(("apart", "plants"), [(0, 1), (20, 2)])
def test_only_replicas_that_read_alike_are_one_plant(tmp_path, apart, plants):
    for replica in (0, 1):
        rows = sweep(60, replica)
        save_reply(tmp_path / f"{replica}.json", rows.assign(cpu=rows["cpu"] + apart * replica), replica=str(replica))
    assert len(pull({"path": "*.json"}, tmp_path)) == 60 * plants


def test_a_signal_with_a_hosts_name_tells_no_hosts_apart(tmp_path):
    assert ORIGIN not in read(tmp_path, "vcpu,server\n1,2.5\n1,3.5\n", "server")


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zip"])
def test_an_archive_is_read_and_a_damaged_one_is_named(tmp_path, ending):
    sweep(20).to_csv(tmp_path / f"t.{ending}")
    assert pull({"path": f"t.{ending}"}, tmp_path)["cpu"].tolist() == sweep(20)["cpu"].tolist()
    (tmp_path / f"t.{ending}").write_text("vcpu,cpu\n" + "1,2\n" * 20)
    with pytest.raises(BadInput, match=f"t.{ending}: is damaged"):
        pull({"path": f"t.{ending}"}, tmp_path)


def test_no_file_of_a_zip_archive_is_passed_over(tmp_path):
    def add(name):
        with ZipFile(tmp_path / "t.zip", "a") as archive:
            archive.writestr(name, "vcpu,cpu\n1,2\n")
        return pull({"path": "t.zip"}, tmp_path)

    assert len(add("a.csv")) == 1
    with pytest.raises(BadInput, match="holds 2 files"):
        add("b.csv")


def test_a_remote_stores_own_error_is_a_message_without_credentials(tmp_path, monkeypatch):
    def refuse(self, path):
        raise RuntimeError("403 for memory://t.csv?token=hunter2")

    monkeypatch.setattr(type(fsspec.filesystem("memory")), "isfile", refuse)
    with pytest.raises(SourceUnavailable, match=r"cannot be read.*403") as raised:
        pull({"path": "memory://t.csv?token=hunter2"}, tmp_path)
    assert "hunter2" not in str(raised.value)


def test_a_row_of_units_is_skipped_and_an_accent_has_one_spelling(tmp_path):
    (tmp_path / "t.csv").write_text("vcpu,cpu,site\ncores,%,\n1,2,caf\u00e9\n1,3,cafe\u0301\n", "utf-8")
    rows = pull({"path": "t.csv"}, tmp_path, datasets={"by": "site"})
    assert rows[["cpu", "site"]].values.tolist() == [[2, "café"], [3, "café"]]


def test_overlapping_exports_in_any_format_are_one_series(tmp_path):
    (folder := tmp_path / "odd [name]").mkdir()
    rows = sweep(900)
    rows[:400].to_parquet(folder / "part1.parquet")
    (folder / "part2.csv.gz").write_bytes(gzip.compress(rows[300:].to_csv().encode()))
    source = {"path": "part*", "time": "time"}
    telemetry = tidy(study_of(source), pull(source, folder))
    assert telemetry.rows["cpu"].tolist() == rows["cpu"].tolist()
    assert (telemetry.removed, telemetry.rows[SERIES].nunique()) == ({"duplicate": 100}, 1)
    assert len(pull_recent(study_of(source, folder), folder, END, timedelta(hours=1))) == 60


def test_one_file_a_configuration_from_a_url(tmp_path):
    for seed, name in enumerate(("small", "large")):
        with fsspec.open(f"memory://{tmp_path.name}/{name}.csv", "w") as file:
            sweep(50, seed).rename(columns={"cpu": "CPU busy"})[["time", "CPU busy"]].to_csv(file)
    files = [
        {"path": f"memory://{tmp_path.name}/{name}.csv", "knobs": {"vcpu": n}}
        for name, n in (("small", 2), ("large", 8))
    ]
    source, keys = {"files": files, "time": "time", "columns": {"cpu": "cpu_busy"}}, {"datasets": {"by": "file"}}
    rows = tidy(study_of(source, **keys), pull(source, tmp_path, **keys)).rows
    assert rows[["_dataset", "vcpu", SERIES]].drop_duplicates().values.tolist() == [["small", 2, 0], ["large", 8, 1]]


@pytest.mark.parametrize(
    ("name", "rows", "datasets"),
    [("k8s-kth-mesh", 4500, 30), ("db-cassandra-threads", 11100, 5), ("thermal-tclab", 599, 7)],
)
def test_real_data_loses_no_usable_row(public_data, tmp_path, name, rows, datasets):
    from action_shapley import load_study
    from action_shapley.pulling import pull_rows

    study = load_study(public_data / name / "study.yaml")
    telemetry = tidy(study, pull_rows(study, tmp_path, END))
    assert (len(telemetry.rows), len(telemetry.dataset_ids)) == (rows, datasets)


def test_rows_that_only_look_like_a_summary_stay(tmp_path):
    assert len(read(tmp_path, "profile,vcpu,cpu\n" + "small,2,50\n" * 2500 + "max,8,20\n" * 100)) == 2600


def test_hosts_stay_hosts_where_each_file_is_one_snapshot(tmp_path):
    for minute in range(5):
        scrapes = [f"2026-03-02T10:0{minute}:{3 * host:02},h{host}" for host in range(20)]
        lines = [f"{scrape},{name},1" for scrape in scrapes for name in ("vcpu", "cpu")]
        (tmp_path / f"{minute}.csv").write_text("\n".join(["time,host,name,value", *lines]))

    assert pull({"path": "*.csv", "time": "time"}, tmp_path)[ORIGIN].nunique() == 20
