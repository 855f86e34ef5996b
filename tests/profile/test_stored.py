import json
from pathlib import Path

import pytest

from stream.errors import Refused
from stream.profile.keys import Granularity, ProfileKey
from stream.profile.profile import merge
from stream.profile.report import roll_up
from stream.profile.stored import from_bytes, to_bytes
from tests.support.profiles import profile_of

VERSION_1 = Path(__file__).parent / "stored" / "version-1.bin"

# The fixture is the profile of these. It fills every sketch, in both its small and large forms.
MESSAGES = [{"id": n, "tag": f"t{n % 3}", "parts": [n / 2] * (n % 2)} for n in range(3000)]
MESSAGES += [{"id": 2**70, "tag": None, "ok": True}, b"{"]


def shown(profile):
    report = roll_up([(ProfileKey(0), profile)], Granularity.ALL, by_segment=False)
    return json.loads(json.dumps(report.to_json()))


def test_version_1_opens_whole():
    profile = from_bytes(VERSION_1.read_bytes())
    ids, tags, parts = (profile.columns[path] for path in ("id", "tag", "parts[]"))
    assert (profile.records, profile.tallies) == (3001, {"skipped/unparseable": 1})
    assert profile.examples == {"skipped/unparseable": (("test", 0, 3001),)}
    assert (ids.min, ids.max, ids.distinct) == (0, 2**70, pytest.approx(3001, rel=0.05))
    assert (tags.null, tags.distinct, tags.top()[0].at_least) == (1, 3, 1000)
    assert (parts.mean, parts.quantile(0.5)) == (pytest.approx(750), pytest.approx(750, abs=5))
    assert shown(profile)["profiles"][0]["columns"]["parts"]["array_lengths"]["mean"] == 0.5


def test_version_1_merges_with_what_is_written_today():
    old = from_bytes(VERSION_1.read_bytes())
    columns = merge([old, profile_of(MESSAGES)]).columns
    assert columns["id"].distinct == pytest.approx(3001, rel=0.05)
    assert [top.at_least for top in columns["tag"].top()] == [2000] * 3


def test_a_round_trip_changes_nothing():
    profile = profile_of(MESSAGES)
    assert shown(from_bytes(to_bytes(profile))) == shown(profile)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a stored profile"),
        (lambda data: data[:4] + b"\x02" + data[5:], "newer streamprofile"),
        (lambda data: data[:-9], "damaged"),
        (lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], "damaged"),
    ],
)
def test_other_bytes_are_refused(damage, message):
    with pytest.raises(Refused, match=message):
        from_bytes(damage(VERSION_1.read_bytes()))
