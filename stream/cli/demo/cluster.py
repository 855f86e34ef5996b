"""The Kafka cluster that is built into librdkafka. It keeps a few MiB, in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CDLL, c_char_p, c_size_t, c_void_p, create_string_buffer

from confluent_kafka import cimpl

from stream.errors import Refused

_PRODUCER = 0
_BROKER_ID = 1


@contextmanager
def built_in_cluster(topic: str, partitions: int) -> Iterator[str]:
    """Yields the loopback address of a one-broker cluster.

    It is reached through the C API, because the Python client cannot give it a controller,
    without which topics have no ids to check.
    """
    library = CDLL(cimpl.__file__)
    library.rd_kafka_conf_new.restype = c_void_p
    library.rd_kafka_new.restype = c_void_p
    library.rd_kafka_mock_cluster_new.restype = c_void_p
    library.rd_kafka_mock_cluster_bootstraps.restype = c_char_p

    error = create_string_buffer(512)
    settings = c_void_p(library.rd_kafka_conf_new())
    library.rd_kafka_conf_set(settings, b"log_level", b"0", error, c_size_t(len(error)))
    owner = c_void_p(library.rd_kafka_new(_PRODUCER, settings, error, c_size_t(len(error))))
    cluster = c_void_p(owner.value and library.rd_kafka_mock_cluster_new(owner, 1))
    if not cluster:
        raise Refused(f"cannot start librdkafka's built-in cluster. {error.value.decode()}")
    try:
        library.rd_kafka_mock_set_controller_id(cluster, _BROKER_ID)
        library.rd_kafka_mock_topic_create(cluster, topic.encode(), partitions, 1)
        yield library.rd_kafka_mock_cluster_bootstraps(cluster).decode()
    finally:
        library.rd_kafka_mock_cluster_destroy(cluster)
        library.rd_kafka_destroy(owner)
