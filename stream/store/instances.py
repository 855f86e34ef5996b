"""What each running process last said of itself. Reports expire by the store's own clock."""

from stream.store.connection import Store
from stream.store.keys import PREFIX
from stream.store.scripts import Script

_KEYS = [f"{PREFIX}{{instances}}:reports", f"{PREFIX}{{instances}}:expiries"]
_REPORT = Script("instance_report", when_full=True)
_LIST = Script("instance_list", when_full=True)


def report(store: Store, instance: str, status: bytes, lifetime: int) -> None:
    store.run(_REPORT, _KEYS, [instance, status, lifetime])


def withdraw(store: Store, instance: str) -> None:
    report(store, instance, b"", lifetime=0)


def live_reports(store: Store) -> list[bytes]:
    return list(store.run(_LIST, _KEYS))
