"""Sends generated orders to Kafka: a week of history at speed, then each order at its own time.

Run alone, as the compose file does: `python -m stream.cli.demo.traffic --brokers HOST:PORT`.
"""

import signal
import threading
import time

import click
import msgspec
from confluent_kafka import Consumer, Producer, TopicPartition

from stream.cli.demo.orders import HISTORY, incident, orders

_CATCH_UP_RATE = 10_000
_TIMEOUT = 30


def send_orders(brokers: str, topic: str, stop: threading.Event) -> None:
    producer = Producer(
        {
            "bootstrap.servers": brokers,
            "enable.idempotence": True,
            # The demo's cluster keeps 5 MiB a partition. Compressed, the whole history fits.
            "compression.type": "zstd",
            "linger.ms": 200,
        }
    )
    began = time.time()
    start = began if _has_messages(brokers, topic) else began - HISTORY
    for sent, order in enumerate(orders(start, incident(began))):
        due = max(order["ts"] / 1000, began + sent / _CATCH_UP_RATE)
        if stop.wait(due - time.time()):
            break
        producer.produce(topic, msgspec.json.encode(order), order["order_id"])
        producer.poll(0)
    producer.flush(2)


def _has_messages(brokers: str, topic: str) -> bool:
    """So that a restart does not send the history a second time."""
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": "streamprofile-traffic"})
    try:
        partitions = consumer.list_topics(topic, _TIMEOUT).topics[topic].partitions
        return any(
            consumer.get_watermark_offsets(TopicPartition(topic, index), _TIMEOUT)[1] > 0
            for index in partitions
        )
    finally:
        consumer.close()


@click.command()
@click.option("--brokers", required=True)
@click.option("--topic", default="orders", show_default=True)
def main(brokers: str, topic: str) -> None:
    """Send generated orders to a topic until stopped."""
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    send_orders(brokers, topic, stop)


if __name__ == "__main__":
    main()
