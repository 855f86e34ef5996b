"""Compare a span with an earlier one, or with a reference profile."""

import json
import time
from typing import TYPE_CHECKING

import click

from stream.cli.options import config_option, epoch_seconds, from_option, json_option, to_option
from stream.errors import Refused

if TYPE_CHECKING:
    from stream.config.root import Config


@click.command()
@click.argument("dataset")
@config_option
@from_option
@to_option
@click.option("--baseline-from", metavar="TIME", callback=epoch_seconds, help="As --from.")
@click.option("--baseline-to", metavar="TIME", callback=epoch_seconds, help="As --to.")
@click.option("--reference", metavar="NAME", help="Compare with this saved reference profile.")
@click.option("--save", metavar="NAME", help="Save the span as a reference profile instead.")
@click.option("--by-segment", is_flag=True, help="Compare each segment, not their total.")
@click.option("--all", "everything", is_flag=True, help="Also list what has not drifted.")
@click.option("--uploaded", is_flag=True, help="Read what was uploaded to `serve`.")
@json_option
def command(
    dataset: str,
    config: "Config",
    start: int | None,
    end: int | None,
    baseline_from: int | None,
    baseline_to: int | None,
    reference: str | None,
    save: str | None,
    by_segment: bool,
    everything: bool,
    uploaded: bool,
    as_json: bool,
) -> None:
    """Say how DATASET has changed, worst first.

    Left out, the span is the last day of data, and the baseline is the week before it.
    """
    from stream.cli.drift_view import print_drift
    from stream.cli.stored import open_dataset
    from stream.store.comparisons import DriftQuery, read_drift, save_reference

    has_baseline = baseline_from is not None or baseline_to is not None
    if has_baseline + (reference is not None) + (save is not None) > 1:
        raise Refused("expected only one of a baseline's span, --reference and --save")
    query = DriftQuery(start, end, baseline_from, baseline_to, reference, by_segment)
    with open_dataset(config, dataset, uploaded) as (store, keys):
        if save is not None:
            span, records = save_reference(store, keys, query, save, time.time())
            saved = json.dumps({"reference": save, "span": span.to_json(), "records": records})
            click.echo(saved if as_json else f"Saved {records:,} records, {span}, as {save}.")
            return
        drift = read_drift(store, keys, query, time.time())
    if as_json:
        click.echo(json.dumps(drift.to_json(), allow_nan=False))
    else:
        print_drift(keys.name, drift, everything)
