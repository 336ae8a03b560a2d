"""Turns what the user named (files, folders, globs, URLs) into files that can be opened."""

import glob
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import pyarrow as pa
from isal import igzip
from isal.igzip_lib import IsalError

from semhash_llm.errors import UsageError

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2", ".lz4": "lz4"}
TEXT_SUFFIXES = (".txt", ".md", ".markdown")
DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".parquet", ".arrow", ".feather", ".csv", ".tsv")
Paths = str | Path | Sequence[str | Path]


@dataclass
class Location:
    shown: str  # As messages and findings name it. Never with a URL's password or token.
    path: str  # Absolute, as a task may run in another directory.
    name: PurePosixPath  # Its place under OUT/kept.
    filesystem: Any = None  # An fsspec file system, for a URL.
    in_folder: bool = False

    @cached_property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(self.name.suffix.lower())

    @cached_property
    def suffix(self) -> str:
        return os.path.splitext(self.name.stem if self.compression else self.name.name)[1].lower()

    @property
    def is_document(self) -> bool:
        return self.suffix in TEXT_SUFFIXES or (self.in_folder and self.suffix not in DATA_SUFFIXES)

    @cached_property
    def real_path(self) -> str:
        folder, name = os.path.split(self.path)
        return os.path.realpath(self.path) if os.path.islink(self.path) else os.path.join(_real_folder(folder), name)

    @property
    def plain_path(self) -> str | None:
        """If the file is local, uncompressed and no pipe, so that it can be read by position."""
        return self.real_path if not self.filesystem and not self.compression and os.path.isfile(self.path) else None

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with self._errors():
            file = (self.filesystem.open if self.filesystem else open)(self.path, "rb")
        with file, self._decompressed(file) as stream:
            yield io.BufferedReader(_Reader(stream, self._errors))

    @contextmanager
    def open_seekable(self, work_folder: Path | None) -> Iterator[Any]:
        if self.plain_path:
            with self._errors():
                file = pa.OSFile(self.plain_path)
            with file:
                yield file
            return
        with self.open() as stream, tempfile.TemporaryFile(dir=work_folder) as copy:
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            yield copy

    def read(self) -> bytes:
        with self._errors(), self.open() if self.filesystem or self.compression else open(self.path, "rb", 0) as stream:
            return stream.read()

    def _decompressed(self, file: BinaryIO) -> Any:
        if self.compression == "gzip":
            return igzip.open(file)  # Twice as fast as Arrow's zlib.
        return pa.input_stream(file, self.compression) if self.compression else nullcontext(file)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, IsalError, pa.ArrowException) as error:  # type: ignore[misc]
            cause = getattr(error, "strerror", None) or str(error).splitlines()[0].replace(self.path, self.shown)
            raise UsageError(f"Cannot read {self.shown}: {cause}. Check that the file is there, and whole.") from error


class _Reader(io.RawIOBase):
    """Blames the input for errors in reading it, and not for those that occur meanwhile, such as a full disk."""

    def __init__(self, stream: Any, errors: Callable[[], AbstractContextManager[None]]) -> None:
        self._stream, self._errors = stream, errors

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._errors():
            return int(self._stream.readinto(buffer))


@lru_cache(64)  # The files of a large folder share it. Emptied by `locate`.
def _real_folder(folder: str) -> str:
    return os.path.realpath(folder)


def local(path: str | Path) -> Location:
    return Location(str(path), os.path.join(os.getcwd(), path), PurePosixPath(Path(path).name))


def locate(inputs: Paths) -> list[Location]:
    """Files keep their names, and their folders too if that is what tells them apart."""
    inputs = [inputs] if isinstance(inputs, str | Path) else inputs
    _real_folder.cache_clear()
    found = [location for name in inputs for location in (_remote if "://" in str(name) else _local)(str(name))]
    if not found:
        raise UsageError("There is no input. Name at least one file.")
    if len({location.shown if location.filesystem else location.real_path for location in found}) < len(found):
        raise UsageError("An input is named twice, so it would be its own duplicate. Name each file once.")
    if len({location.name for location in found}) < len(found):
        whole = [
            Path(os.path.abspath(os.sep + place.shown.replace("://", "/") if place.filesystem else place.path)) for place in found
        ]
        parent = os.path.commonpath(whole)
        for location, path in zip(found, whole, strict=True):
            location.name = PurePosixPath(path.relative_to(parent).as_posix())
    return found


def _local(name: str) -> list[Location]:
    if os.path.isdir(name):
        root, shown = os.path.join(os.getcwd(), name, ""), os.path.join(Path(name), "").removeprefix("./")
        inner = sorted((path[len(root) :] for path in _files_under(root)), key=lambda path: path.split(os.sep))
        return _folder(name, [Location(shown + path, root + path, PurePosixPath(path)) for path in inner])
    if os.path.exists(name):
        return [local(name)]
    if not (matches := [path for path in sorted(glob.glob(name, recursive=True)) if os.path.isfile(path)]):
        raise UsageError(f"There is no file {name}. Check its name.")
    return list(map(local, matches))


def _files_under(folder: str) -> Iterator[str]:
    """Unlike `os.walk`, it tells a file from a pipe with no further system call."""
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise UsageError(f"Cannot list {folder}: {error.strerror}. Check its permissions, or use a glob.") from error
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "lost+found":
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _files_under(entry.path)
        elif entry.is_file():
            yield entry.path


def _remote(url: str) -> list[Location]:
    import fsspec

    def shown(address: str) -> str:
        scheme, _, rest = address.partition("://")
        host, slash, path = rest.partition("?")[0].partition("/")
        return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"

    try:
        filesystem, root = fsspec.url_to_fs(url)
        # A web page with links passes for a folder, so only a URL that does not end like a file is asked.
        folder = not PurePosixPath(shown(url)).suffix and "*" not in root and filesystem.isdir(root)
        paths = sorted(filesystem.find(root) if folder else filesystem.glob(root) if "*" in root else [root])
    except (ImportError, OSError, ValueError) as error:
        raise UsageError(f"Cannot open {shown(url)}: {str(error).splitlines()[0]}. Check it, and its fsspec package.") from error
    if not paths:
        raise UsageError(f"Nothing matches {shown(url)}. Check the URL.")
    names = [shown(filesystem.unstrip_protocol(path)) for path in paths]
    places = [
        PurePosixPath(path).relative_to(root) if folder else PurePosixPath(name).name
        for path, name in zip(paths, names, strict=True)
    ]
    found = [
        Location(name, path, PurePosixPath(place), filesystem) for name, path, place in zip(names, paths, places, strict=True)
    ]
    if any(".." in location.name.parts for location in found):
        raise UsageError(f"A name under {shown(url)} would lead out of the output folder. Name the files one by one.")
    return _folder(shown(url), found) if folder else found


def _folder(name: str, files: list[Location]) -> list[Location]:
    """A folder is either shards or documents. Among documents, files of other kinds are reported as rejected."""
    files = [file for file in files if not any(part.startswith(".") for part in file.name.parts)]
    shards = [file for file in files if file.suffix in DATA_SUFFIXES]
    documents = [
        file
        for file in files
        if file.suffix in TEXT_SUFFIXES and not (shards and file.name.stem.upper() in ("README", "LICENSE"))
    ]
    if bool(shards) == bool(documents):
        holds = "both data files and text files" if shards else "no file that can be read"
        raise UsageError(f"The folder {name} holds {holds}. Name the files by a glob, such as '{name}/**/*.md'.")
    for file in files:
        file.in_folder = True
    return shards or files
