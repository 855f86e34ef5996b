"""From an uploaded file or ZIP to its profiles, in bounded memory."""

import io
import zipfile
import zlib
from collections.abc import Iterator

from stream.config.serve import Serve
from stream.errors import Refused
from stream.profile.whylogs import WhylogsFile, from_whylogs

MAX_MEMBERS = 50_000

_DIRECTORY_ENTRY = b"PK\x01\x02"
# zipfile can stop inflating at a given size, but unpacks bzip2 and LZMA without bound.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError)


def read_upload(data: bytes, limits: Serve) -> Iterator[WhylogsFile]:
    """A ZIP is known by its content, whatever the caller announced."""
    if not data.startswith(b"PK"):
        yield from_whylogs(data)
        return
    for name, content in _unpack(data, limits):
        try:
            yield from_whylogs(content)
        except Refused as error:
            raise Refused(f"{name[:100]!r} in the ZIP: {error}") from None


def _unpack(data: bytes, limits: Serve) -> Iterator[tuple[str, bytes]]:
    # Counted first, since opening the archive builds an object for every entry.
    if data.count(_DIRECTORY_ENTRY) > MAX_MEMBERS:
        raise Refused(f"the ZIP holds more than {MAX_MEMBERS:,} files")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [item for item in archive.infolist() if not item.filename.endswith("/")]
            _check(members, limits)
            for member in members:
                with archive.open(member) as file:
                    yield member.filename, file.read(member.file_size + 1)
    except _DAMAGE as error:
        raise Refused(f"the ZIP cannot be read: {str(error)[:200]}") from None


def _check(members: list[zipfile.ZipInfo], limits: Serve) -> None:
    if not members:
        raise Refused("the ZIP holds no files")
    if any(member.compress_type not in _METHODS for member in members):
        raise Refused("the ZIP's files must be stored or deflated")
    if max(member.file_size for member in members) > limits.max_upload:
        raise Refused(f"a file in the ZIP is over max_upload, {limits.max_upload:,} bytes")
    if sum(member.file_size for member in members) > limits.max_unpacked:
        raise Refused(f"the ZIP unpacks to over max_unpacked, {limits.max_unpacked:,} bytes")
