from pathlib import Path

from stream.config.loading import read_yaml
from stream.profile.keys import Granularity
from stream.profile.stored import to_bytes
from stream.store.admission import StoreAdmission
from stream.store.checkpoints import TopicOffsets
from tests.store.writer import MONDAY, ORDERS, profile_of


def argument(word):
    return to_bytes(profile_of(word["records"])) if isinstance(word, dict) else word


def test_a_store_in_layout_1_is_read_and_carried_on(writer, store, valkey):
    for command in read_yaml(Path(__file__).with_name("layout-1.yaml")):
        valkey.client.execute_command(*map(argument, command))

    assert writer.checkpoints.load().topics == {"orders": TopicOffsets("id", {0: 47})}
    assert [gap.end for gap in writer.checkpoints.gaps()] == [40]
    assert StoreAdmission(store, ORDERS).admit("segments", {MONDAY: ["new"]}, cap=1) == {
        MONDAY: {'{"region":"eu"}'}
    }
    assert writer.ask(granularity=Granularity.HOUR).notes
    assert writer.total() == 7

    writer.write({(1, "eu"): 8})
    writer.merge()
    assert writer.counts() == writer.pending("platform") == {(1, "eu"): 14}
    assert writer.counts(Granularity.DAY) == {(0, "eu"): 15}
