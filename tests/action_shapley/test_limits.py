"""Each stated limit, through the command, in a process that has too little memory to do the work first."""

import gzip
import json
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from action_shapley.errors import BadInput
from tests.sources import pull

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")

SPARE_BYTES = 600 * 2**20
"""Beyond what the loaded libraries hold. Fifty million rows of a knob and a metric are 800 MB."""
CAPPED = f"""
import json, pathlib, resource, sys
from typer.testing import CliRunner
import action_shapley.starting.checking, action_shapley.starting.drafting
from action_shapley.cli.main import app
held = int(pathlib.Path("/proc/self/status").read_text().split("VmData:")[1].split()[0]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (held + {SPARE_BYTES},) * 2)
for line in sys.stdin:
    done = CliRunner().invoke(app, json.loads(line))
    print(json.dumps([done.exit_code, done.stderr or repr(done.exception)]), flush=True)
"""
STUDY = {"name": "web", "source": {"path": "t*"}, "knobs": ["vcpu"], "metric": "cpu", "goal": {"below": 70}}
HEADER = b"vcpu,cpu\n"


@pytest.fixture(scope="module")
def capped():
    # Arrow's own allocator reserves a gigabyte that it does not use.
    environment = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system", "OMP_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CAPPED], env=environment, **pipes) as child:

        def command(*words):
            print(json.dumps(list(map(str, words))), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        yield command


def check(capped, folder, study):
    (folder / "study.yaml").write_text(study if isinstance(study, str) else yaml.safe_dump(STUDY | study))
    return capped("check", folder / "study.yaml", "--home", folder / "home")


def names(count):
    return [f"s{number}" for number in range(count)]


def packed(file, start, piece, count):
    file.write_bytes(gzip.compress(start) + gzip.compress(piece) * count)


def constant_parquet(file, millions):
    million = pa.table(dict.fromkeys(["vcpu", "cpu"], np.ones(10**6, np.int8)))
    pq.write_table(pa.concat_tables([million] * millions), file)


def long_csv(folder):
    with (folder / "t.csv").open("wb") as file:
        file.write(HEADER + b"1,2\n" * 2**21)
        file.truncate(2**32)


def many_rows_packed(folder):
    packed(folder / "t.csv.gz", HEADER, b"1,2\n" * 10**6, 51)


def long_lines_packed(folder):
    packed(folder / "t.csv.gz", b"vcpu,cpu,note\n", b"1,2," + b"x" * 10**6 + b"\n", 2000)


def long_parquet(folder):
    constant_parquet(folder / "t.parquet", 51)


def long_together(folder):
    constant_parquet(folder / "t.parquet", 10)
    for number in range(6):
        (folder / f"t{number}.parquet").hardlink_to(folder / "t.parquet")


def many_files(folder):
    for number in range(10_001):
        (folder / f"t{number}.csv").touch()


def wide_csv(folder):
    (folder / "t.csv").write_text(",".join(["vcpu", "cpu", *names(500_000)]) + "\n" + "1," * 500_001 + "1\n")


def late_long_line(folder):
    (folder / "t.csv").write_bytes(HEADER + b"1,2\n" * 10**5 + b"1," * 10**7)


def many_series(folder):
    result = b",".join([b'{"metric": {"a": "b"}, "values": [[1, "1"]]}'] * 10**6)
    (folder / "t.json").write_bytes(b'{"status": "success", "data": {"result": [%b]}}' % result)


def large_reply_packed(folder):
    packed(folder / "t.json.gz", b'{"status": "success"', b" " * 10**7, 200)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (long_csv, "more than 50,000,000 rows"),
        (many_rows_packed, "more than 50,000,000 rows"),
        (long_lines_packed, "over 200 times its size"),
        (long_parquet, "more than 50,000,000 rows"),
        (long_together, "with the other files, has more than 50,000,000 rows"),
        (many_files, "10,001 files, and the limit is 10,000"),
        (wide_csv, "a line of over 1 MiB"),
        (late_long_line, "a line of over 1 MiB"),
        (many_series, "over 10,000 series"),
        (large_reply_packed, "256 MiB"),
    ],
)
def test_telemetry_past_a_limit_is_refused(capped, tmp_path, write, words):
    write(tmp_path)
    code, said = check(capped, tmp_path, {})
    assert code == 2 and words in said, said


@pytest.mark.parametrize(
    ("study", "words"),
    [
        ({"knobs": names(7)}, "knobs: has too many entries; keep at most 6"),
        ({"context": names(101)}, "context: has too many entries; keep at most 100"),
        ("#" * (256 * 1024 + 1), "larger than 256 KiB"),
        ("[" * 21 + "]" * 21, "nests deeper than 20"),
        ("[" * 100_000, "simplify it"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30)), "50,000 values"),
    ],
    ids=["knobs", "context", "size", "nesting", "deep nesting", "aliases"],
)
def test_a_study_past_a_limit_is_refused(capped, tmp_path, study, words):
    code, said = check(capped, tmp_path, study)
    assert code == 2 and words in said, said


@pytest.mark.parametrize(
    ("study", "count", "code", "words"),
    [
        ({"datasets": {"by": "site"}}, 200, 0, ""),
        ({"datasets": {"by": "site"}}, 201, 2, "201 data sets, and the limit is 200"),
        ({"for_each": "site"}, 1001, 2, "1,001 values, and the limit is 1,000"),
    ],
    ids=["at the limit", "data sets", "studies"],
)
def test_labels_are_taken_up_to_their_limit(capped, tmp_path, study, count, code, words):
    lines = (f"{row // 10 % 3},{row % 7},s{row // 10}\n" for row in range(10 * count))
    (tmp_path / "t.csv").write_text("vcpu,cpu,site\n" + "".join(lines))
    ended, said = check(capped, tmp_path, study)
    assert ended == code and words in said, said


def test_a_wide_file_is_read_but_not_drafted_from(capped, tmp_path):
    header = ",".join(["vcpu", "cpu", *(name.ljust(100, "x") for name in names(5000))])
    (tmp_path / "t.csv").write_text(header + "".join(f"\n{row // 10},{row}" + ",1" * 5000 for row in range(30)))
    assert check(capped, tmp_path, {})[0] == 0
    code, said = capped("init", tmp_path / "draft.yaml", "--from", tmp_path / "t.csv")
    assert code == 2 and "5,002 columns" in said, said


def test_the_cap_is_too_low_to_read_what_the_limit_allows(capped, tmp_path):
    constant_parquet(tmp_path / "t.parquet", 49)
    assert "MemoryError" in check(capped, tmp_path, {})[1]


def test_rows_that_were_not_foreseen_are_counted_as_they_come(tmp_path, monkeypatch):
    monkeypatch.setattr("telemetry.reading.limits.MAX_ROWS", 2)
    monkeypatch.setattr("telemetry.sources.opening.Opened.rows", lambda file: 0)
    (tmp_path / "t.csv").write_bytes(HEADER + b"1,2\n" * 3)
    with pytest.raises(BadInput, match="more than 2 rows"):
        pull({"path": "t.csv"}, tmp_path)
