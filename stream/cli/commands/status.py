"""Show what is running, how far behind it is, and what needs attention."""

import time
from dataclasses import replace

import click
import msgspec

from stream.cli.options import config_option, json_option
from stream.cli.status_view import render_overview
from stream.cli.tables import console, printable
from stream.config.root import Config
from stream.consume.cluster import Cluster
from stream.consume.offsets import survey
from stream.errors import Unavailable
from stream.profile.keys import iso_time
from stream.store.alerts import firing_alerts
from stream.store.connection import Store
from stream.store.keys import Namespace
from stream.store.opening import open_store
from stream.web.overview import Overview, overview


@click.command(help=__doc__)
@config_option
@json_option
def command(config: Config, as_json: bool) -> None:
    with open_store(config, create=False) as store:
        found = overview(store, config.retention)
        if config.kafka and not any(instance.consumer for instance in found.instances):
            found = _with_lag_from_kafka(found, config, store)
        found = replace(found, problems=[*found.problems, *_alerts(store)])
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(found)))
    else:
        console().print(render_overview(found, time.time()))


def _alerts(store: Store) -> list[str]:
    return [
        printable(f"{dataset}: {alert}, since {iso_time(alert.since)}")
        for dataset, firing in firing_alerts(store).items()
        for alert in firing
    ]


def _with_lag_from_kafka(found: Overview, config: Config, store: Store) -> Overview:
    try:
        standings = survey(Cluster(config), store)
    except Unavailable as error:
        return replace(found, problems=[*found.problems, str(error)])
    datasets = []
    for dataset in found.datasets:
        lags = [standing.lag for standing in standings if standing.dataset == dataset.name]
        is_read = lags and dataset.namespace is Namespace.CONSUMED
        datasets.append(replace(dataset, lag=sum(lags)) if is_read else dataset)
    problems = found.problems + [standing.problem for standing in standings if standing.problem]
    return replace(found, datasets=datasets, problems=list(dict.fromkeys(problems)))
