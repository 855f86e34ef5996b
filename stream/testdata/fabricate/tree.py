"""A segment's fields, nested as they are in a record."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from stream.decode.paths import ELEMENTS, child_path, steps_of
from stream.testdata.fabricate.spec import FieldSpec, LengthBin


@dataclass
class Node:
    path: str | None
    """None for the record itself."""
    spec: FieldSpec
    members: dict[str, "Node"] = field(default_factory=dict)
    element: "Node | None" = None

    def walk(self, chances: float) -> Iterator[tuple["Node", float]]:
        """This node and those within it, each with how often it has a place to be in."""
        yield self, chances
        spec, shares = self.spec, self.spec.type_shares
        filled = chances * (1 - spec.missing_rate) * (1 - spec.null_rate)
        for member in self.members.values():
            yield from member.walk(filled * shares.get("object", 0))
        if self.element:
            arrays = filled * shares.get("array", 0)
            yield from self.element.walk(arrays * mean_length(spec.array_lengths))


def tree_of(fields: Mapping[str, FieldSpec]) -> Node:
    """An object or array that has no entry of its own, but holds a field, is always there."""
    root = Node(None, FieldSpec(types={"object": 1}))
    for path in fields:
        node = root
        for key in steps_of(path):
            if node.path not in fields:
                node.spec = FieldSpec(types={"array" if key is None else "object": 1})
            node = _child(node, key)
        node.spec = fields[path]
    return root


def _child(parent: Node, key: str | None) -> Node:
    if key is None:
        parent.element = parent.element or Node(f"{parent.path}{ELEMENTS}", parent.spec)
        return parent.element
    return parent.members.setdefault(key, Node(child_path(parent.path, key), parent.spec))


def mean_length(bins: Sequence[LengthBin]) -> float:
    total = sum((shortest + longest) / 2 * weight for shortest, longest, weight in bins)
    return total / sum(weight for _, _, weight in bins)
