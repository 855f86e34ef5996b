"""Tries each connection that a config names. A failure of one hides none of the others."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

from sinks.errors import SinkError
from sinks.files.place import Place
from stream.config.root import Config
from stream.consume.cluster import Cluster
from stream.consume.latest import latest_messages
from stream.consume.offsets import survey
from stream.decode.formats import decoder_for
from stream.decode.guess import diagnose_batch
from stream.errors import Refused, Unavailable
from stream.quality.inspectors import inspectors_for
from stream.runtime.forwarders import forwarders
from stream.runtime.loop import explain
from stream.store.connection import Store
from stream.store.opening import open_store
from stream.testdata.samples.partners import partners_of
from stream.testdata.samples.strategies import strategy_for
from stream.web.overview import NOT_PERSISTENT


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Verdict
    detail: str


_Outcomes = Iterator[tuple[Verdict, str]]


def run_checks(config: Config) -> Iterator[Finding]:
    counts = f"{len(config.datasets)} dataset(s) and {len(config.sinks)} sink(s)"
    yield Finding("config", Verdict.OK, f"valid, with {counts}")
    yield from _attempt("rules", _check_rules(config))
    yield from _attempt("samples", _check_samples(config))
    with _store_to_check(config) as store:
        about_store = list(_attempt("store", _check_store(config, store)))
        yield from about_store
        reachable = about_store[0].verdict is Verdict.OK
        if config.kafka or any(dataset.topics for dataset in config.datasets.values()):
            about_kafka = list(
                _attempt("kafka", _check_kafka(config, store if reachable else None))
            )
            yield from about_kafka
            if any(finding.verdict is Verdict.OK for finding in about_kafka):
                for name in config.datasets:
                    yield from _attempt(f"datasets.{name}", _check_format(config, name))
        yield from _check_sinks(config, store)
    for url in config.serve.pull:
        yield from _attempt("serve.pull", _check_place(url))


def _attempt(subject: str, outcomes: _Outcomes) -> Iterator[Finding]:
    try:
        for verdict, detail in outcomes:
            yield Finding(subject, verdict, detail)
    except (Refused, Unavailable, SinkError) as error:
        yield Finding(subject, Verdict.FAILED, explain(error))


@contextmanager
def _store_to_check(config: Config) -> Iterator[Store]:
    """Where the embedded store does not exist yet, a throwaway one shows that it could run."""
    with ExitStack() as stack:
        if config.store is None and not config.embedded.path.exists():
            folder = Path(stack.enter_context(TemporaryDirectory()))
            embedded = config.embedded.model_copy(update={"directory": folder})
            config = config.model_copy(update={"embedded": embedded})
        yield stack.enter_context(open_store(config))


def _check_rules(config: Config) -> _Outcomes:
    for name, dataset in config.datasets.items():
        if dataset.rules and inspectors_for(dataset, name):
            yield Verdict.OK, f"dataset {name} has {len(dataset.rules)} rule(s) that can run"


def _check_samples(config: Config) -> _Outcomes:
    for name, dataset in config.datasets.items():
        if dataset.sample:
            strategy_for(dataset.sample)
            partners_of(name, config.datasets)
            yield Verdict.OK, f"dataset {name} keeps up to {dataset.sample.size:,} records"


def _check_store(config: Config, store: Store) -> _Outcomes:
    memory = store.memory()
    if config.store:
        yield Verdict.OK, f"{store.address} answers and does not evict"
    else:
        yield Verdict.OK, f"embedded, with its files in {config.embedded.path}"
    if not store.persists():
        yield Verdict.FAILED, NOT_PERSISTENT
    if memory.limit is None:
        yield Verdict.WARNING, "it has no maxmemory, so consumers cannot pause before it runs out"
    elif memory.nearly_full:
        yield Verdict.FAILED, f"it is {memory.share:.0%} full, so consumers would wait"


def _check_kafka(config: Config, store: Store | None) -> _Outcomes:
    cluster = Cluster(config)
    for dataset, partitions in cluster.partitions().items():
        if partitions:
            yield Verdict.OK, f"dataset {dataset} has {len(partitions)} partition(s)"
        elif config.datasets[dataset].topics:
            yield Verdict.WARNING, f"no topic feeds dataset {dataset} yet"
    for topic in cluster.missing_topics():
        yield Verdict.FAILED, f"there is no topic {topic}, or this user may not see it"
    if store is None:
        return
    standings = survey(cluster, store)
    problems = dict.fromkeys(standing.problem for standing in standings if standing.problem)
    for problem in problems:
        yield Verdict.FAILED, problem
    if not problems:
        lag = sum(standing.lag for standing in standings)
        yield Verdict.OK, f"the stored offsets fit, and {lag:,} are left to read"


def _check_format(config: Config, name: str) -> _Outcomes:
    decoder = decoder_for(config.datasets[name])
    for messages in latest_messages(config, name):
        batch = decoder.decode(messages)
        if diagnosis := diagnose_batch(batch):
            yield Verdict.FAILED, f"at the end of topic {messages.topic}, {diagnosis}"
        else:
            counts = f"{batch.is_record().sum()} of {len(batch)} messages"
            yield Verdict.OK, f"at the end of topic {messages.topic}, {counts} are records"


def _check_sinks(config: Config, store: Store) -> Iterator[Finding]:
    for name, sink in config.sinks.items():
        alone = config.model_copy(update={"sinks": {name: sink}})
        yield from _attempt(f"sinks.{name}", _check_sink(alone, store))


def _check_sink(config: Config, store: Store) -> _Outcomes:
    (forwarder,) = forwarders(config, store).values()
    with closing(forwarder):
        forwarder.check()
    yield Verdict.OK, "accepts deliveries"


def _check_place(url: str) -> _Outcomes:
    yield Verdict.OK, f"{url} holds {len(Place(url).names()):,} deliveries"
