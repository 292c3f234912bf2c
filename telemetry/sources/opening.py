"""Finds and opens files, and tells their form and their length without parsing them."""

import csv
import json
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from gzip import BadGzipFile
from pathlib import PurePosixPath
from typing import BinaryIO, Literal
from zipfile import BadZipFile, ZipFile

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.compression import compr
from fsspec.utils import infer_compression

from telemetry.errors import BadTelemetry, NothingFound, SourceUnavailable
from telemetry.reading.limits import MAX_REPLY_BYTES, refuse_expansion, refuse_large_reply, refuse_too_many_files
from telemetry.table import MAX_ROWS

_DAMAGE = (pa.ArrowException, EOFError, csv.Error, BadGzipFile, BadZipFile, zlib.error, lzma.LZMAError)
_PIECE = 2**20


@dataclass(frozen=True)
class Opened:
    content: BinaryIO
    packed: BinaryIO
    """The file as it is stored, which is `content` itself unless that is compressed."""
    size: int

    @property
    def form(self) -> Literal["json", "parquet", "csv"]:
        self.content.seek(0)
        start = self.content.read(256)
        self.content.seek(0)
        if start.startswith(b"PAR1"):
            return "parquet"
        return "json" if re.match(r"\s*(\[\s*)?\{", start.decode(json.detect_encoding(start), "ignore")) else "csv"

    def reply(self) -> bytes:
        """The JSON, in UTF-8. PowerShell saves a command's output in UTF-16."""
        refuse_large_reply(self.size)
        content = self.content.read(MAX_REPLY_BYTES + 1)
        refuse_large_reply(len(content))
        encoding = json.detect_encoding(content)
        return content if encoding == "utf-8" else content.decode(encoding, "replace").encode()

    def rows(self) -> int:
        """About how many there are. Lines are counted to the end only where they come near the limit."""
        if (form := self.form) != "csv":
            return pq.read_metadata(self.content).num_rows if form == "parquet" else 0
        lines = unpacked = estimate = 0
        while lines <= MAX_ROWS + 1 and (piece := self.content.read(_PIECE)):
            lines, unpacked = lines + (piece.count(b"\n") or piece.count(b"\r")), unpacked + len(piece)
            refuse_expansion(self.size, unpacked)
            # A decompressor reads ahead, so its position says little at first.
            if (position := self.packed.tell()) >= 4 * _PIECE:
                estimate = lines * self.size // position
                if not MAX_ROWS / 2 < estimate < 1.5 * MAX_ROWS:
                    break
        else:
            estimate = max(0, lines - 1)
        self.content.seek(0)
        return estimate


@contextmanager
def opened(system: fsspec.AbstractFileSystem, path: str) -> Iterator[Opened]:
    compression = infer_compression(path)
    with system.open(path, "rb") as packed:
        if compression == "zip":
            # fsspec would read its first file, and say nothing of the others.
            names = [name for name in ZipFile(packed).namelist() if not name.startswith("__MACOSX/")]
            if len(names) != 1:
                raise BadTelemetry(f"holds {len(names)} files or folders; unpack it, and name the files with a glob")
        with compr[compression](packed, mode="r") as content:
            yield Opened(content, packed, getattr(packed, "size", None) or 0)


def matching(pattern: str) -> tuple[fsspec.AbstractFileSystem, list[str]]:
    try:
        system, path = fsspec.url_to_fs(pattern)
    except (ImportError, ValueError) as error:
        raise BadTelemetry(f"cannot be opened: {error}") from None
    if system.isfile(path):
        return system, [path]
    if system.isdir(path):
        raise BadTelemetry("is a folder; name its files, such as folder/*.csv")
    paths = sorted(name for name, facts in system.glob(path, detail=True).items() if facts["type"] != "directory")
    if not paths:
        raise NothingFound("matches no file; check the path, which starts at the study file's folder")
    refuse_too_many_files(len(paths))
    return system, paths


@contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except BadTelemetry as error:
        field = error.field or (None if error.column else "source.path")
        raise type(error)(f"{path}: {error}", field=field, column=error.column) from None
    except Exception as error:
        # Each fsspec backend raises its own client's errors, which may quote the address with its credentials.
        said = re.sub(r"\w+://\S+", "the URL", str(error))
        # Snappy and bzip2 report damage as a bare OSError.
        if isinstance(error, _DAMAGE) or (type(error) is OSError and not error.errno):
            raise BadTelemetry(f"{path}: is damaged ({said}); export it again", field="source.path") from None
        if "://" in path:
            raise SourceUnavailable(f"{path}: cannot be read ({type(error).__name__}: {said})") from None
        raise


def stem(path: str) -> str:
    return PurePosixPath(file_name(path).removesuffix(".gz")).stem


def file_name(path: str) -> str:
    """Without a URL's query string, which may hold a token."""
    return PurePosixPath(path.partition("?")[0] if "://" in path else path).name
