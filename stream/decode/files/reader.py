"""Files of any format to batches. A format's libraries are imported when a file needs them."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath

from stream.config.dataset import Dataset
from stream.decode.batch import Batch
from stream.decode.files.chunks import Chunk, FileOptions
from stream.decode.files.json_lines import read_json
from stream.decode.files.source import Source, find_files, open_source
from stream.decode.formats import decoder_for
from stream.errors import Refused

_COMPRESSIONS = {".gz", ".bz2", ".xz", ".zst"}
_SUFFIXES = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
}
_LOOKS_LIKE_JSON = re.compile(r'\A\s*[\[{]|^\{\s*"', re.MULTILINE)
_OTHER_FORMATS = {
    b"PK\x03\x04": "a ZIP archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"Obj\x01": "an Avro container",
    b"ARROW1": "an Arrow file",
    b"\x04\x22\x4d\x18": "compressed with LZ4",
}
_TAR_MARK = slice(257, 262)


class Files:
    """Paths, globs, folders and `-` for standard input. What cannot be read raises `Refused`."""

    def __init__(self, patterns: Sequence[str], options: FileOptions | None = None) -> None:
        self.paths = find_files(patterns)
        self._options = options or FileOptions()
        self.on_read: Callable[[int], None] = lambda count: None
        """Is told how many more bytes of the files on disk have been read."""

    def batches(self, dataset: Dataset) -> Iterator[Batch]:
        for path in self.paths:
            for chunk in self.chunks(path, dataset):
                yield chunk.decode()

    def chunks(self, path: str, dataset: Dataset) -> Iterator[Chunk]:
        with open_source(path, self._options.encoding) as source:
            reported = 0
            try:
                for chunk, position in self._read(source, dataset):
                    yield chunk
                    self.on_read(position - reported)
                    reported = position
            except UnicodeError:
                raise Refused(
                    f"{source.name} is not valid {source.encoding}: name its encoding with "
                    "--encoding"
                ) from None

    def _read(self, source: Source, dataset: Dataset) -> Iterator[tuple[Chunk, int]]:
        """Each chunk, and roughly where it ends in the file on disk."""
        match self._options.format or _format_of(source):
            case "parquet":
                from stream.decode.files.parquet import read_parquet

                return read_parquet(source)
            case "csv":
                from stream.decode.files.csv.reader import read_csv

                return read_csv(source, self._options)
            case _:
                # The file is JSON, whatever the dataset's topics hold.
                as_json = dataset.model_copy(update={"schema_file": None, "schema_registry": None})
                return read_json(source, decoder_for(as_json))


def _format_of(source: Source) -> str:
    suffixes = [s for s in PurePath(source.name.lower()).suffixes if s not in _COMPRESSIONS]
    suffix = suffixes[-1] if suffixes else ""
    if source.head.startswith(b"PAR1\x15") or suffix == ".parquet":
        return "parquet"
    other = next(
        (name for mark, name in _OTHER_FORMATS.items() if source.head.startswith(mark)), ""
    )
    if other or (source.head[_TAR_MARK] == b"ustar" and b"\0" in source.head):
        raise Refused(
            f"{source.name} is {other or 'a tar archive'}; expected JSON, CSV or Parquet, plain or "
            "compressed with gzip, bzip2, xz or zstd"
        )
    return _SUFFIXES.get(suffix) or ("json" if _LOOKS_LIKE_JSON.search(source.head_text) else "csv")
