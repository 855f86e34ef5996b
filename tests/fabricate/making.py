"""From records to a spec and back, through the real engine."""

import json

import msgspec

from stream.config.dataset import Dataset
from stream.profile.files import report_of
from stream.testdata.fabricate.measure import measure
from stream.testdata.fabricate.records import fabricate
from stream.testdata.fabricate.spec import Spec
from stream.testdata.fabricate.times import Clues
from tests.support.profiles import batch_of


def spec_of(records, **settings):
    dataset = Dataset(**settings)
    batches = (batch_of(records[at : at + 20_000]) for at in range(0, len(records), 20_000))
    clues = Clues(dataset.time_field, dataset.time_format)
    printed = json.dumps(measure(report_of(batches, dataset).entries, clues), allow_nan=False)
    return Spec.model_validate(json.loads(printed))


def lines_of(spec, rows, seed=1, edges=False):
    return [line for chunk in fabricate(spec, rows, seed, edges) for line in chunk]


def made(spec, rows, **options):
    return [json.loads(line) for line in lines_of(spec, rows, **options)]


def like(records, rows=10_000, **settings):
    return made(spec_of(records, **settings), rows)


def write_lines(path, records):
    path.write_bytes(msgspec.json.Encoder().encode_lines(records))
    return path
