"""Puts each case's records where its contenders read them: a file or a topic."""

import json
import pickle
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow
from pyarrow import csv, parquet

from bench.cases import Case
from bench.job import Job
from stream.config.root import Config
from stream.consume.clients import kafka_settings
from tests.support.broker import new_broker
from tests.support.encoded import as_avro, as_protobuf
from tests.support.kafka import Kafka
from tests.support.registry import Registry
from tests.support.valkey import Valkey

_BATCH_RECORDS = 10_000
_BATCH_BYTES = 8 * 2**20
PARTITIONS = 4


class Workshop(ExitStack):
    """Starts each server, and makes each input, when it is first needed."""

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        self._sources: dict[object, str] = {}

    @cached_property
    def kafka(self) -> Kafka:
        return Kafka(self.enter_context(new_broker(self.new_folder("kafka"))).address)

    @cached_property
    def valkey(self) -> Valkey:
        return self.enter_context(Valkey(self.new_folder("valkey")))

    @cached_property
    def registry(self) -> Registry:
        return self.enter_context(Registry())

    def new_folder(self, name: str) -> Path:
        (self.folder / name).mkdir()
        return self.folder / name

    def job(self, case: Case, records: int) -> Job:
        key = case.stream, case.suffix or case.work, records
        if key not in self._sources:
            self._sources[key] = self._write(case, records)
        job = Job(
            case.work, self._sources[key], records, dict(case.dataset), {"nested": case.nested}
        )
        if case.work in ("avro", "protobuf"):
            job.dataset["schema_registry"] = self.registry.url
        if case.work == "protobuf":
            message_class = as_protobuf([next(case.stream())], self.registry).schema
            job.options["descriptor"] = message_class.DESCRIPTOR.file.serialized_pb.hex()
        if case.work == "kafka":
            brokers = self.kafka.address
            client = kafka_settings(Config(kafka={"bootstrap.servers": brokers}))
            job.options |= {"brokers": brokers, "client": client, "store": self.valkey.url}
        return job

    def _write(self, case: Case, records: int) -> str:
        if case.work == "kafka":
            topic = self.kafka.topic(PARTITIONS)
            for values in self.batches(case, records):
                self.kafka.produce(topic, values)
            return topic
        path = self.folder / f"input-{len(self._sources)}{case.suffix}"
        if case.suffix:
            table = pyarrow.Table.from_pylist(list(islice(case.stream(), records)))
            (csv.write_csv if case.suffix == ".csv" else parquet.write_table)(table, path)
        else:
            with path.open("wb") as file:
                for values in self.batches(case, records):
                    pickle.dump(values, file)
        return str(path)

    def batches(self, case: Case, records: int) -> Iterator[list[bytes]]:
        """As large as a consumer's."""
        typical = sum(len(_as_json(record)) for record in islice(case.stream(), 500)) // 500
        stream = islice(case.stream(), records)
        while batch := list(islice(stream, min(_BATCH_RECORDS, _BATCH_BYTES // typical))):
            encode = {"avro": as_avro, "protobuf": as_protobuf}.get(case.work)
            yield encode(batch, self.registry).values if encode else list(map(_as_json, batch))


def _as_json(record: Any) -> bytes:
    if isinstance(record, bytes):
        return record
    return json.dumps(record, separators=(",", ":"), ensure_ascii=False).encode()
