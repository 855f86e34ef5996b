"""Reads incorrect messages back from Kafka, outside the group. They come redacted."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from datetime import date

from stream.config.root import Config
from stream.consume.clients import reader_settings
from stream.consume.cluster import Cluster, Partition
from stream.consume.lookup import fetch_messages
from stream.consume.reader import Fetched, Reader
from stream.decode.formats import decoder_for
from stream.errors import Refused
from stream.profile.profile import BAD_TIME, SKIPPED, Position, Profile
from stream.profile.verdicts import BROKE, RuleId
from stream.quality.days import bounds
from stream.quality.evidence import Evidence, evidence_of, incorrect_on
from stream.quality.rules import Rules


def fetch_examples(
    config: Config, name: str, profile: Profile, rule: str | None = None
) -> Iterator[Evidence]:
    """The messages whose positions a profile kept: for one rule, or for all and for skips."""
    tallies: defaultdict[Position, list[str]] = defaultdict(list)
    for tally, positions in sorted(profile.examples.items()):
        for position in positions if _is_wanted(tally, rule) else ():
            tallies[position].append(tally)
    dataset = config.datasets[name]
    found = fetch_messages(config, tallies) if tallies and dataset.topics else {}
    decoder = decoder_for(dataset)
    for position in sorted(tallies):
        example = {**position._asdict(), "example_of": tallies[position]}
        if position in found:
            yield example | evidence_of(decoder.decode(found[position]), 0, dataset)
        else:
            yield example | {"not_in_kafka": True}


def _is_wanted(tally: str, rule: str | None) -> bool:
    if tally.startswith(BROKE):
        return rule in (None, RuleId.parse(tally.removeprefix(BROKE)).name)
    return rule is None and (tally.startswith(SKIPPED) or tally == BAD_TIME)


def scan_incorrect(
    config: Config, name: str, day: date, rule: str | None = None
) -> Generator[Evidence, None, None]:
    """Judges what Kafka still has of a day by the rules as they are now."""
    dataset = config.datasets[name]
    if rule is not None and rule not in dataset.rules:
        raise Refused(f"{name} has no rule {rule!r}. It has: {', '.join(dataset.rules) or 'none'}")
    rules, decoder, cluster = Rules(dataset, name), decoder_for(dataset), Cluster(config)
    partitions = cluster.partitions()[name]
    if not partitions:
        raise Refused(f"no topic feeds {name}, so there is nothing to read its records from")
    # A record's own time says nothing of where it is in the topic.
    since = 0 if dataset.time_field else bounds(day, dataset.time_zone)[0]
    starts = cluster.offsets_at(partitions, since) if since else cluster.earliest(partitions)
    with closing(Reader(reader_settings(config))) as reader:
        for fetched in _read_between(reader, starts, cluster.ends(partitions)):
            batch = decoder.decode(fetched.to_columns(decoder.needs_keys, decoder.needs_headers))
            yield from incorrect_on(day, batch, dataset, rules, rule, time.time())


def _read_between(
    reader: Reader, starts: Mapping[Partition, int], ends: Mapping[Partition, int]
) -> Iterator[Fetched]:
    """May run a little past the ends, where the topic has grown."""
    left = {partition for partition, start in starts.items() if start < ends[partition]}
    reader.start({partition: starts[partition] for partition in left})
    answers = reader.answers()
    while left:
        fetched = next(answers)
        fetched.raise_error()
        if fetched.messages:
            yield fetched
        done = left & {*fetched.ends, *_at_their_ends(fetched, ends)}
        reader.stop(done)
        left -= done


def _at_their_ends(fetched: Fetched, ends: Mapping[Partition, int]) -> Iterator[Partition]:
    """A partition that is written to all the time may never report its end."""
    for last in fetched.messages[-1:]:
        partition = (fetched.topic, last.partition() or 0)
        if (last.offset() or 0) + 1 >= ends[partition]:
            yield partition
