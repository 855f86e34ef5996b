import pandas as pd

from stream.profile.keys import Granularity
from stream.profile.report import roll_up
from tests.chaos.audit import differences
from tests.support.profiles import profiles_of

START = 1_700_002_800
LEDGER = pd.DataFrame(
    {"id": range(4), "start": START, "region": 1, "weight": [10, 700, 31, 5], "null": True}
)


def audit(*ids):
    records = [
        {"id": at, "ts": START, "region": "1", "weight": int(LEDGER["weight"][at]), "note": None}
        for at in ids
    ]
    profiles = profiles_of(records, time_field="ts", segments=["region"])
    return differences("here", LEDGER, roll_up(profiles.items(), Granularity.HOUR, True).entries)


def test_the_same_records_in_another_order_pass():
    assert audit(3, 1, 0, 2) == []


def test_a_loss_is_found_though_a_repeat_makes_up_the_count():
    [found] = audit(0, 1, 1, 3)

    assert found.counted.records == found.produced.records


def test_a_window_that_is_missing_is_found():
    [found] = audit()

    assert (found.produced.records, found.counted.records) == (4, 0)
