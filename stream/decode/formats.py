"""The decoder for a dataset: from any format to JSON, to columns, and out of its wrappers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import structlog

from stream.config.dataset import Dataset
from stream.decode.batch import Batch, Decoder, Messages
from stream.decode.binary.transcoder import Document
from stream.decode.connect import unwrap, wrapped_rows
from stream.decode.debezium import mark_unavailable, mongodb_rows, parse_images, unwrap_changes
from stream.decode.envelope import Envelope
from stream.decode.frames import FRAME_SIZE, framed_rows, json_schema, transcode_rows
from stream.decode.guess import diagnose_batch, guess_formats
from stream.decode.json.decoder import decode_json
from stream.decode.limits import Skip

_RECENT = 1000

log = structlog.get_logger()


def decoder_for(dataset: Dataset) -> Decoder:
    """Raises `Refused` if a schema file or a registry's settings cannot be used."""
    return _DatasetDecoder(dataset)


class _DatasetDecoder:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._registry = self._schema = None
        # Imported late, so that plain JSON does not wait for Protobuf to load.
        if dataset.schema_registry:
            from stream.decode.registry import Registry

            self._registry = Registry(dataset.schema_registry)
        if dataset.schema_file:
            from stream.decode.schema_file import load_schema

            self._schema = load_schema(dataset.schema_file)
        self._lead: Counter[str] = Counter()
        """By how many each topic's recent records outnumber its skipped messages."""
        sampled_by = dataset.sample.fields if dataset.sample else ()
        named = [*dataset.segments, dataset.time_field or "", *sampled_by]
        self._envelope = Envelope(named, self._unframe)
        self.needs_keys = self._envelope.needs_keys
        self.needs_headers = self._envelope.needs_headers

    def decode(self, messages: Messages) -> Batch:
        documents, skipped = self._to_json(messages.values)
        batch = decode_json(messages, documents)
        if self._dataset.unwrap:
            batch = _unwrapped(batch, documents)
        batch = _with_reasons(batch, skipped)
        batch = replace(batch, marks={**batch.marks, **guess_formats(batch)})
        self._warn_if_mostly_skipped(batch)
        return self._envelope.add_to(batch)

    def _warn_if_mostly_skipped(self, batch: Batch) -> None:
        """One batch is not enough to go by: under light traffic it may be one bad message."""
        topic, skipped = batch.messages.topic, sum(map(len, batch.skipped.values()))
        lead = self._lead[topic] + len(batch) - 2 * skipped
        self._lead[topic] = max(-_RECENT, min(lead, _RECENT))
        if lead < 0 and (diagnosis := diagnose_batch(batch)):
            log.warning("most messages are skipped", source=topic, reason=diagnosis)

    def _to_json(
        self, values: Sequence[bytes | None]
    ) -> tuple[Sequence[bytes | None], dict[Skip, list[int]]]:
        """A document for each value. A skipped one is empty, and is listed by its reason."""
        documents = self._unframe(values) if self._schema is None else self._by_file(values)
        skipped: dict[Skip, list[int]] = defaultdict(list)
        if documents is values:
            return values, skipped
        for row in [row for row, document in enumerate(documents) if type(document) is Skip]:
            skipped[Skip(str(documents[row]))].append(row)
        return [b"" if isinstance(document, str) else document for document in documents], skipped

    def _unframe(self, values: Sequence[bytes | None]) -> Sequence[Document | None]:
        """With no registry to ask, what follows a frame is taken for JSON."""
        frames = framed_rows(values)
        if not frames:
            return values
        schemas = self._registry.schemas(frames) if self._registry else {}
        documents: list[Document | None] = list(values)
        for schema_id, rows in frames.items():
            transcode_rows(schemas.get(schema_id, json_schema), FRAME_SIZE, values, rows, documents)
        return documents

    def _by_file(self, values: Sequence[bytes | None]) -> Sequence[Document | None]:
        assert self._schema and self._dataset.schema_file
        documents: list[Document | None] = [value and Skip.UNPARSEABLE for value in values]
        if self._dataset.schema_file.framed:
            rows = [row for rows in framed_rows(values).values() for row in rows]
            transcode_rows(self._schema, FRAME_SIZE, values, rows, documents)
        else:
            rows = [row for row, value in enumerate(values) if value is not None]
            transcode_rows(self._schema, 0, values, rows, documents)
        return documents


def _unwrapped(batch: Batch, documents: Sequence[bytes | None]) -> Batch:
    for find, rewrite in (wrapped_rows, unwrap), (mongodb_rows, parse_images):
        if rows := find(batch):
            documents = list(documents)
            for row in rows:
                documents[row] = rewrite(documents[row] or b"")
            batch = decode_json(batch.messages, documents)
    batch = unwrap_changes(batch)
    mark_unavailable(batch)
    return batch


def _with_reasons(batch: Batch, skipped: dict[Skip, list[int]]) -> Batch:
    """Gives their true reasons to rows that the JSON decoder could only call unparseable."""
    if not skipped:
        return batch
    reasons = dict(batch.skipped)
    for reason, rows in skipped.items():
        reasons[Skip.UNPARSEABLE] = np.setdiff1d(reasons[Skip.UNPARSEABLE], rows)
        reasons[reason] = np.union1d(reasons.get(reason, rows), rows)
    return replace(batch, skipped={reason: rows for reason, rows in reasons.items() if len(rows)})
