"""The values of one field, with all that it holds."""

from collections.abc import Callable

import numpy as np

from stream.testdata.fabricate.draws import Lengths, Ranks, mixture
from stream.testdata.fabricate.numbers import Numbers
from stream.testdata.fabricate.spec import Type
from stream.testdata.fabricate.strings import Vocabulary, strings
from stream.testdata.fabricate.texts import Source, Texts, arrays, constant, objects, texts_of
from stream.testdata.fabricate.tree import Node


class Maker:
    def __init__(
        self, node: Node, vocabulary_of: Callable[[str], Vocabulary], random: np.random.Generator
    ) -> None:
        self.spec = spec = node.spec
        self.vocabulary = vocabulary_of(node.path or "")
        self.members = {key: Maker(n, vocabulary_of, random) for key, n in node.members.items()}
        self.element = Maker(node.element, vocabulary_of, random) if node.element else None
        self._random = random
        self.sources = {name: self._source(name) for name in spec.types}

        null_rate = spec.null_rate if spec.types else 1
        present = 1 - spec.missing_rate
        parts = [(spec.missing_rate, constant(None)), (present * null_rate, constant(b"null"))]
        shares = spec.type_shares
        if "integer" in shares and "float" in shares:  # One source makes both.
            shares["float"] += shares.pop("integer")
        for name, share in shares.items():
            parts.append((present * (1 - null_rate) * share, self.sources[name]))
        self._mixture = mixture(parts, random)

    def draw(self, count: int) -> Texts:
        if not count:
            return texts_of([])
        return self._mixture(count).take(self._random.permutation(count))

    def draw_members(self, count: int) -> dict[str, Texts]:
        return {key: member.draw(count) for key, member in self.members.items()}

    def _source(self, name: Type) -> Source:
        match name:
            case "integer" | "float":
                return Numbers(self.spec, self._random)
            case "nan":
                return constant(b"NaN")
            case "infinity":
                return constant(b"Infinity")
            case "string":
                return strings(self.spec, self.vocabulary, self._random)
            case "boolean":
                true = self.spec.true_rate
                parts = [(true, constant(b"true")), (1 - true, constant(b"false"))]
                return mixture(parts, self._random)
            case "array":
                return self._arrays()
            case "object":
                return lambda count: objects(self.draw_members(count), count)

    def _arrays(self) -> Source:
        if not (element := self.element):
            return constant(b"[]")
        lengths, ranks = Lengths(self.spec.array_lengths), Ranks(self._random)

        def draw(count: int) -> Texts:
            sizes = lengths.at(ranks.take(count))
            return arrays(element.draw(int(sizes.sum())), sizes)

        return draw
