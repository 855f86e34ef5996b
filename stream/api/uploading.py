"""Uploads to `serve`, or to any other WhyLabs-compatible API.

What is not given comes from the variables that whylogs reads. There is no default endpoint.
"""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from typing import TypedDict, Unpack

from sinks.archive import packed
from sinks.errors import SinkError, Unreachable
from sinks.whylabs import client as rest
from sinks.whylabs.account import Account, default_dataset_id
from stream.api.profiles import Profiles
from stream.errors import Refused, Unavailable
from stream.profile.keys import ProfileKey, iso_time
from stream.profile.whylogs import segment_tags, to_whylogs

_PATIENCE = 60


class Target(TypedDict, total=False):
    dataset_id: str
    endpoint: str
    api_key: str
    patience: float
    """Seconds for which a call is retried while the receiver is down or busy."""


class Transaction:
    """Nothing in it shows before it commits."""

    def __init__(self, transaction: rest.Transaction) -> None:
        self.id = transaction.id
        self._transaction: rest.Transaction | None = transaction
        self.failed = False

    def upload(self, profiles: Profiles) -> None:
        """Stages each window as one ZIP of its segments. One with no timestamp is dated now."""
        if self._transaction is None:
            raise Refused("the transaction has ended: upload inside its `with` block")
        try:
            with _our_errors():
                _stage(profiles, self._transaction)
        except BaseException:
            self.failed = True
            raise

    def close(self) -> None:
        self._transaction = None


@contextmanager
def transaction(**target: Unpack[Target]) -> Iterator[Transaction]:
    """Commits when the block ends, and aborts if it raises or an upload in it has failed."""
    with (
        _connected(target) as (client, dataset_id),
        client.transaction(dataset_id) as started,
        closing(Transaction(started)) as opened,
    ):
        yield opened
        if opened.failed:
            raise Refused("the transaction was aborted, because one of its uploads failed")


def upload(profiles: Profiles, **target: Unpack[Target]) -> None:
    """Uploads all the profiles or none. The receiver adds them to what it has."""
    with transaction(**target) as opened:
        opened.upload(profiles)


def upload_reference(profiles: Profiles, alias: str, **target: Unpack[Target]) -> str:
    """Saves a baseline for drift, with its windows merged. Returns the reference's id."""
    if not profiles.records:
        raise Refused("a reference needs at least one record")
    first = next(iter(profiles)).start
    start = int(time.time()) if first is None else first
    segments = [
        (segment_tags(entry.segment), to_whylogs(ProfileKey(start, entry.segment), entry.profile))
        for entry in profiles.by("all")
    ]
    with _connected(target) as (client, dataset_id):
        tags, file = segments[0]
        if tags:
            return client.upload_segmented_reference(dataset_id, alias, start, segments)
        return client.upload_reference(dataset_id, alias, start, file)


def _stage(profiles: Profiles, transaction: rest.Transaction) -> None:
    now = int(time.time())
    for start, entries in groupby(profiles, lambda e: now if e.start is None else e.start):
        if not transaction.keeps(start):
            raise Refused(f"this receiver discards data over five years old: {iso_time(start)}")
        files = (to_whylogs(ProfileKey(start, each.segment), each.profile) for each in entries)
        with packed(files) as archive:
            assert archive is not None
            transaction.upload(start, archive)


@contextmanager
def _connected(target: Target) -> Iterator[tuple[rest.Client, str]]:
    if unknown := target.keys() - Target.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    with _our_errors():
        account = Account.from_environment(target.get("endpoint"), target.get("api_key"))
        dataset_id = target.get("dataset_id") or default_dataset_id()
        if not dataset_id:
            raise Refused("give dataset_id, or set WHYLABS_DEFAULT_DATASET_ID")
        with closing(rest.Client(account, patience=target.get("patience", _PATIENCE))) as client:
            yield client, dataset_id


@contextmanager
def _our_errors() -> Iterator[None]:
    try:
        yield
    except Unreachable as error:
        raise Unavailable(str(error)) from None
    except SinkError as error:
        raise Refused(str(error)) from None
