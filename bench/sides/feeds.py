"""Where the peers get their dicts: the fastest usual way, with nothing of ours in it."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any
from uuid import uuid4

import orjson

from bench.job import Job

Records = Iterator[list[dict[str, Any]]]


def messages(job: Job) -> Records:
    return map(_parse_json, job.batches())


def kafka(job: Job) -> Records:
    from confluent_kafka import Consumer, Message

    settings = {"group.id": uuid4().hex, "auto.offset.reset": "earliest"}
    with closing(Consumer(job.options["client"] | settings)) as consumer:
        consumer.subscribe([job.source])
        left = job.records
        while left:
            values = list(map(Message.value, consumer.consume(min(left, 10_000), 0.1)))
            left -= len(values)
            yield _parse_json(values)


def avro(job: Job) -> Records:
    from confluent_kafka.schema_registry import SchemaRegistryClient
    from confluent_kafka.schema_registry.avro import AvroDeserializer

    registry = SchemaRegistryClient({"url": job.dataset["schema_registry"]})
    return _deserialize(job, AvroDeserializer(registry))


def protobuf(job: Job) -> Records:
    from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto.FromString(bytes.fromhex(job.options["descriptor"]))
    (message_class,) = message_factory.GetMessages(
        [file], descriptor_pool.DescriptorPool()
    ).values()
    deserializer = ProtobufDeserializer(message_class)
    names = [field.name for field in message_class.DESCRIPTOR.fields]

    def to_dict(value: bytes, context: Any) -> dict[str, Any]:
        """Several times faster than `MessageToDict`."""
        message = deserializer(value, context)
        return {name: getattr(message, name) for name in names}

    return _deserialize(job, to_dict)


def _deserialize(job: Job, deserializer: Callable[[bytes, Any], Any]) -> Records:
    from confluent_kafka.serialization import MessageField, SerializationContext

    context = SerializationContext("bench", MessageField.VALUE)
    return ([deserializer(value, context) for value in values] for values in job.batches())


def _parse_json(values: list[bytes]) -> list[dict[str, Any]]:
    records = []
    for value in values:
        try:  # noqa: SIM105 (`suppress` would slow the peer)
            records.append(orjson.loads(value))
        except orjson.JSONDecodeError:
            pass
    return records
