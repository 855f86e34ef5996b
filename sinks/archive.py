"""A delivery travels as one ZIP of whylogs files."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

CHUNK_BYTES = 1 << 20
_IN_MEMORY_BYTES = 32 << 20


@contextmanager
def packed(files: Iterable[bytes]) -> Iterator[IO[bytes] | None]:
    """The archive, or None if there are no files. A large one spills to a temporary file."""
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as spool:
        with ZipFile(spool, "w") as archive:
            for number, file in enumerate(files):
                archive.writestr(ZipInfo(f"{number}.bin"), file, ZIP_DEFLATED, compresslevel=1)
        yield spool if archive.filelist else None


def chunks(file: IO[bytes]) -> Iterator[bytes]:
    """The whole file, wherever its position was."""
    file.seek(0)
    while chunk := file.read(CHUNK_BYTES):
        yield chunk
