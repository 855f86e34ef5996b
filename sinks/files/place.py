"""A folder or S3 prefix that holds deliveries.

    <dataset>/<id>.<hash>.zip   the whylogs files of one window
    <dataset>/<id>.json         the manifest, written last: with it, the delivery exists

An archive is named after its contents, so two writers can never spoil each other's.
"""

import hashlib
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Annotated, Any, Literal, NamedTuple
from urllib.parse import urlsplit

import msgspec
from pyarrow import fs

from sinks.archive import chunks
from sinks.errors import Rejected, Unacceptable, Unreachable
from sinks.outbox import Delivery

_MANIFEST = ".json"
_LARGEST_MANIFEST = 64 << 10


class Parcel(NamedTuple):
    delivery: Delivery
    archive: bytes


class _Manifest(msgspec.Struct):
    version: Literal[1]
    delivery: Delivery
    archive: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.\-]*\Z")]
    size: int
    sha256: str


class Place:
    """A delivery's name here is `<dataset>/<id>`. Raises only `SinkError`."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("", "file", "s3") or not url:
            raise Rejected("expected a folder, or a URL that starts with file:// or s3://")
        # A secret key may hold a slash, which ends the host part before the @.
        if "@" in parts.netloc or ":" in parts.netloc:
            raise Rejected("expected S3 keys in the AWS_* variables, not in the URL")
        self.url = url if parts.scheme else Path(url).expanduser().absolute().as_uri()

    def names(self) -> list[str]:
        """The complete deliveries."""
        with self._errors():
            everything = fs.FileSelector("", allow_not_found=True, recursive=True)
            paths = [info.path for info in self._tree.get_file_info(everything)]
        manifests = (path for path in paths if path.endswith(_MANIFEST) and path.count("/") == 1)
        return sorted(path.removesuffix(_MANIFEST) for path in manifests)

    def read(self, name: str, max_bytes: int) -> Parcel:
        """Raises `Unacceptable` if the delivery is damaged, incomplete or too large."""
        try:
            text = self._read(name + _MANIFEST, _LARGEST_MANIFEST)
            manifest = msgspec.json.decode(text, type=_Manifest)
        except msgspec.DecodeError as error:
            raise Unacceptable(f"{name} has no manifest of version 1: {error}") from None
        if _name(manifest.delivery) != name:
            raise Unacceptable(f"{name} is a copy of another delivery")
        archive = self._read(f"{manifest.delivery.dataset}/{manifest.archive}", max_bytes)
        if _measure([archive]) != (manifest.size, manifest.sha256):
            raise Unacceptable(f"the archive of {name} does not match its manifest")
        return Parcel(manifest.delivery, archive)

    def holds(self, delivery: Delivery) -> bool:
        with self._errors():
            return bool(self._tree.get_file_info(_name(delivery) + _MANIFEST).is_file)

    def write_archive(self, delivery: Delivery, archive: IO[bytes]) -> bytes:
        """Returns the manifest that will make it visible."""
        size, sha256 = _measure(chunks(archive))
        manifest = _Manifest(1, delivery, f"{delivery.id}.{sha256[:16]}.zip", size, sha256)
        self._write(f"{delivery.dataset}/{manifest.archive}", chunks(archive))
        return msgspec.json.encode(manifest)

    def write_manifest(self, delivery: Delivery, manifest: bytes) -> None:
        self._write(_name(delivery) + _MANIFEST, [manifest])

    def check(self) -> None:
        probe = f".check-{uuid.uuid4().hex}"
        self._write(probe, [])
        with self._errors():
            self._tree.delete_file(probe)

    @cached_property
    def _tree(self) -> Any:
        # Opened on first use, since finding a bucket's region takes the network.
        filesystem, root = fs.FileSystem.from_uri(self.url)
        return fs.SubTreeFileSystem(root, filesystem)

    def _read(self, path: str, max_bytes: int) -> bytes:
        with self._errors(), suppress(FileNotFoundError), self._tree.open_input_file(path) as file:
            if file.size() > max_bytes:
                raise Unacceptable(f"{path} is larger than the limit of {max_bytes} bytes")
            return bytes(file.read())
        raise Unacceptable(f"{path} is missing")

    def _write(self, path: str, content: Iterable[bytes]) -> None:
        with self._errors():
            if self._tree.base_fs.type_name == "local":
                _write_durably(Path(self._tree.base_path, path), content)
                return
            with self._tree.open_output_stream(path, compression=None) as file:
                for chunk in content:
                    file.write(chunk)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Unreachable(f"cannot use {self.url}: {error}") from None
        except ValueError as error:
            raise Rejected(f"cannot use {self.url}: {error}") from None


def _name(delivery: Delivery) -> str:
    return f"{delivery.dataset}/{delivery.id}"


def _measure(content: Iterable[bytes]) -> tuple[int, str]:
    size, digest = 0, hashlib.sha256()
    for chunk in content:
        size += len(chunk)
        digest.update(chunk)
    return size, digest.hexdigest()


def _write_durably(path: Path, content: Iterable[bytes]) -> None:
    """What S3 does by itself: the file appears whole, and outlasts a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            file.writelines(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
