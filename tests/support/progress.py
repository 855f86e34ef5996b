"""How far running processes have got, as their store tells it."""

import json

from stream.store.checkpoints import Checkpoints
from stream.store.instances import live_reports


def reports(store):
    """What each process last said of itself, as in `/status`, by process id."""
    return {report["pid"]: report for report in map(json.loads, live_reports(store))}


def partitions_of(store, running):
    """The partitions that a consumer last said it owns."""
    report = reports(store).get(running.process.pid)
    return report["consumer"]["partitions"] if report else []


def stored_offsets(store, dataset):
    """By partition, for a dataset of one topic."""
    topics = Checkpoints(store, dataset).load().topics.values()
    return {partition: offset for topic in topics for partition, offset in topic.offsets.items()}
