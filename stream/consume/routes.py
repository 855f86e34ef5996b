"""Which dataset a topic feeds."""

import re
from collections.abc import Iterable, Mapping

from stream.config.dataset import Dataset
from stream.errors import Refused


class Routes:
    """A topic feeds the dataset that names it, or else the first whose `^pattern` matches it.

    Patterns are matched here and not by Kafka, whose group protocols differ in dialect.
    """

    def __init__(self, datasets: Mapping[str, Dataset]) -> None:
        self._named: dict[str, str] = {}
        self._patterns: list[tuple[re.Pattern[str], str]] = []
        for name, dataset in datasets.items():
            for topic in dataset.topics:
                if topic.startswith("^"):
                    self._patterns.append((_compile(topic, name), name))
                else:
                    self._named[topic] = name

    def dataset_of(self, topic: str) -> str | None:
        if topic in self._named:
            return self._named[topic]
        if topic.startswith("__"):  # Kafka's own
            return None
        return next((name for pattern, name in self._patterns if pattern.match(topic)), None)

    def missing_from(self, topics: Iterable[str]) -> list[str]:
        return sorted(set(self._named).difference(topics))


def _compile(pattern: str, dataset: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise Refused(
            f"datasets.{dataset}.topics: {pattern!r} is not a regular expression: {error}"
        ) from None
