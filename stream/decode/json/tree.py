"""The paths that a batch has shown, numbered in a form that kernels can search."""

from typing import NamedTuple

import numpy as np

from stream.decode.cells import Indexes
from stream.decode.paths import ELEMENTS, child_path
from stream.kernels import WORD, Bytes, Ints, bucket_of, inlined, load_prefix, load_word

ROOT = 0
NO_KEY = -1
"""The key size of an array's elements."""
FULL = -1

_NODE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "parent",
            "key_start",
            "key_size",
            "path_size",
            "last_cell",
            "last_child",
            "follower",  # the key that came next in its object the last time, or `ROOT`
        )
    ]
)
_MIXER = np.uint64(0xFF51AFD7ED558CCD)


class PathTree(NamedTuple):
    nodes: np.ndarray
    buckets: Indexes
    """An open hash table of nodes by (parent, key), in which `ROOT` marks a free place."""
    used: Ints
    """One number: how many nodes there are."""

    @classmethod
    def allocate(cls, capacity: int) -> "PathTree":
        """`capacity` is a power of two."""
        buckets = np.zeros(4 * capacity, np.int32)
        return cls(np.zeros(capacity, _NODE), buckets, np.ones(1, np.int64))

    def paths(self, text: Bytes) -> list[str]:
        """Each node's path, by number."""
        buffer = text.data
        paths = [""]
        for parent, start, size, *_ in self.nodes[1 : self.used[0]].tolist():
            if size == NO_KEY:
                paths.append(paths[parent] + ELEMENTS)
            else:
                key = str(buffer[start : start + size], "utf-8")
                paths.append(child_path(None if parent == ROOT else paths[parent], key))
        return paths


@inlined
def child_node(tree: PathTree, text: Bytes, parent: int, start: int, size: int) -> int:
    """Finds or adds the node for a key under `parent`; `FULL` if there is no room."""
    digest = np.uint64(parent)
    for at in range(0, size, WORD):
        digest = (digest ^ (digest >> 29)) * _MIXER + load_prefix(text, start + at, size - at)
    bucket = bucket_of(digest ^ (digest >> 32), len(tree.buckets))
    while tree.buckets[bucket] != ROOT:
        number = tree.buckets[bucket]
        node = tree.nodes[number]
        if (
            node["parent"] == parent
            and node["key_size"] == size
            and same_text(text, node["key_start"], start, max(size, 0))
        ):
            return int(np.int64(number))
        bucket = (bucket + 1) & (len(tree.buckets) - 1)

    added: int = tree.used[0]
    if added == len(tree.nodes):
        return FULL
    tree.used[0] += 1
    tree.buckets[bucket] = added
    node = tree.nodes[added]
    node["parent"], node["key_start"], node["key_size"] = parent, start, size
    node["path_size"] = tree.nodes[parent]["path_size"] + max(size, 0)
    return added


@inlined
def same_text(text: Bytes, first: int, second: int, size: int) -> bool:
    at = 0
    while size - at > WORD and load_word(text, first + at) == load_word(text, second + at):
        at += WORD
    return bool(
        load_prefix(text, first + at, size - at) == load_prefix(text, second + at, size - at)
    )
