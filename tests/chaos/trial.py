"""One seed: start everything, strike while traffic flows, wait for recovery, and audit."""

import random
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from stream.errors import Unavailable
from stream.profile.keys import Granularity
from stream.store.checkpoints import Checkpoints
from stream.store.increments import unmerged
from stream.store.keys import DatasetKeys
from stream.store.outbox import Outbox
from stream.store.queries import Query, read_profiles
from tests.chaos.audit import differences
from tests.chaos.faults import FAULTS, Scene
from tests.chaos.receivers import RECEIVERS
from tests.chaos.system import DATASET, PATIENCE, PROTOCOLS, SINK, TOPIC, System
from tests.chaos.traffic import RATE, Traffic
from tests.support.progress import partitions_of, reports, stored_offsets
from tests.support.waiting import wait_until

_PRODUCER = {
    "delivery.report.only.error": True,
    "linger.ms": 50,
    "message.timeout.ms": 0,
    "queue.buffering.max.messages": 0,
    "reconnect.backoff.max.ms": 1000,
}
_ATTEMPTS = 6
_SHOWN = 10


@dataclass
class Outcome:
    records: int = 0
    faults: list = field(default_factory=list)
    """The names of those that struck."""
    differences: list = field(default_factory=list)
    problems: list = field(default_factory=list)
    """Whatever else went wrong: a crash, a halt, a delivery in doubt, no recovery."""


def deal(seed, count):
    """Names of faults. Each comes once before any comes twice."""

    def decks(shuffler):
        while True:
            yield from shuffler.sample(list(FAULTS), len(FAULTS))

    return list(islice(decks(random.Random(seed)), count))


class Trial:
    """The seed fixes the records, the group protocol, the receiver, and each fault's moment.
    How the processes interleave is up to the machine."""

    def __init__(self, seed, folder):
        self._seed = seed
        self._protocol = list(PROTOCOLS)[seed % len(PROTOCOLS)]
        self._receiver = list(RECEIVERS)[seed % len(RECEIVERS)]
        self._system = System(folder, self._protocol, self._receiver)
        self._outcome = Outcome()

    def run(self, faults, records):
        """Traffic flows until the last fault is over, and there are at least `records`."""
        self._say(f"{self._protocol} protocol, delivering to {self._receiver}")
        with self._system as system:
            consumers = system.running["consume"]
            wait_until(lambda: all(partitions_of(system.store, at) for at in consumers), PATIENCE)
            with Traffic(system.kafka.producer(**_PRODUCER), TOPIC, self._seed, records) as traffic:
                self._strike_all(faults, traffic)
                wait_until(lambda: traffic.records >= records, PATIENCE + records / RATE)
            ledger = traffic.ledger(system.kafka.address)
            self._await_recovery(ledger.ends)
            self._note_crashes()
            system.kill_all()
            self._audit(ledger.records, ledger.garbage)
        self._outcome.records = len(ledger.records)
        return self._outcome

    def _strike_all(self, faults, traffic):
        """Faults on consumers and faults on sinks run side by side, and so overlap."""

        def lane(command):
            dice = random.Random(f"{self._seed} {command}")
            for name in (name for name in faults if FAULTS[name].command == command):
                time.sleep(dice.uniform(0, 2))
                try:
                    self._strike(name, traffic, dice)
                except (AssertionError, TimeoutError):
                    self._outcome.problems.append(f"work stood still around: {name}")
                    return

        with ThreadPoolExecutor() as lanes:
            list(lanes.map(lane, ["consume", "sink"]))

    def _strike(self, name, traffic, dice):
        system, (command, moments, strike) = self._system, FAULTS[name]
        moment = dice.choice(moments)
        # Another fault may take away the very reply that this one waits for.
        for _ in range(_ATTEMPTS):
            catching = system.catching(moment, system.running[command], PATIENCE / _ATTEMPTS)
            with suppress(TimeoutError), catching as caught:
                self._say(f"{name}, {moment.name}, at record {traffic.records:,}")
                stages = strike(Scene(system, traffic, dice, command, *caught))
                next(stages)
                break
        else:
            raise TimeoutError
        next(stages, None)
        self._outcome.faults.append(name)

    def _await_recovery(self, ends):
        """Nothing is drained or restarted for this: the processes must get there by themselves."""
        store, problems = self._system.store, self._outcome.problems
        checkpoints, outbox = Checkpoints(store, DATASET), Outbox(store, DATASET, SINK)

        def is_read():
            return stored_offsets(store, DATASET) == ends

        def is_delivered():
            if unmerged(store, DatasetKeys(DATASET)):
                return False
            figures = outbox.figures()
            return not (figures.pending or figures.waiting)

        try:
            wait_until(lambda: is_read() or checkpoints.load().halt, PATIENCE, ignoring=Unavailable)
            wait_until(is_delivered, PATIENCE, ignoring=Unavailable)
        except AssertionError:
            problems.append(f"no recovery: {outbox.figures()}, {reports(store)}")
        if halt := checkpoints.load().halt:
            problems.append(f"halted: {halt}")
        problems += [f"in doubt: {doubt}" for doubt in outbox.doubts()]

    def _note_crashes(self):
        for command, processes in self._system.running.items():
            ended = [at.process.returncode for at in processes if at.process.poll() is not None]
            self._outcome.problems += [f"{command} exited by itself with {code}" for code in ended]
        for running in self._system.cli.started:
            lines = running.output.splitlines()
            self._outcome.problems += [line for line in lines if "worker crashed" in line]

    def _audit(self, ledger, garbage):
        store, outcome = self._system.store, self._outcome
        for granularity in (Granularity.HOUR, Granularity.DAY):
            for by_segment in (True, False):
                query = Query(granularity=granularity, by_segment=by_segment)
                report = read_profiles(store, DatasetKeys(DATASET), query).report
                place = f"the store by {granularity}"
                outcome.differences += differences(
                    place, ledger, report.entries, granularity, by_segment
                )
                if (skipped := sum(report.skipped.values())) != garbage:
                    outcome.problems.append(f"{place} has {skipped} of {garbage} bad messages")
        received = self._system.receiver.entries(store, DATASET)
        outcome.differences += differences("the receiver", ledger, received)

    def _say(self, text):
        print(f"{time.strftime('%X')} seed {self._seed}: {text}", flush=True)


def run_seed(seed, faults, records):
    folder = Path(tempfile.mkdtemp(prefix=f"chaos-{seed}-"))
    outcome = Trial(seed, folder).run(deal(seed, faults), records)
    findings = [*outcome.problems[:_SHOWN], *outcome.differences[:_SHOWN]]
    verdict = f"FAILED; logs and data are in {folder}" if findings else "exact"
    summary = f"seed {seed}: {len(outcome.faults)} faults, {outcome.records:,} records, {verdict}"
    print(summary, *findings, sep="\n  ", flush=True)
    if not findings:
        shutil.rmtree(folder)
    return outcome
