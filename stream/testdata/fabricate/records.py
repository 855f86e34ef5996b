"""Records from a spec, a chunk at a time."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, zip_longest

import numpy as np

from stream.decode.limits import MAX_MESSAGE_BYTES
from stream.errors import Refused
from stream.testdata.fabricate.draws import mixture
from stream.testdata.fabricate.edges import edge_cases
from stream.testdata.fabricate.maker import Maker
from stream.testdata.fabricate.spec import Spec
from stream.testdata.fabricate.strings import Vocabulary
from stream.testdata.fabricate.texts import Source
from stream.testdata.fabricate.tree import Node, mean_length, tree_of

_CHUNK_BYTES = 32 * 2**20
_ROWS_PER_SEGMENT = 8192
_SCALAR_BYTES = 12


def fabricate(spec: Spec, rows: int, seed: int, edges: bool = False) -> Iterator[list[bytes]]:
    """JSON objects. With `edges`, the first show every edge case of every segment.

    Whatever is wrong with the request is refused here, before the first chunk is asked for.
    """
    segments = list(spec.resolved().values())
    if not segments:
        raise Refused("there are no records to follow")
    trees = [tree_of(segment.fields) for segment in segments]
    size = max(map(_record_bytes, trees))
    if size > MAX_MESSAGE_BYTES:
        raise Refused(f"a record would average over {MAX_MESSAGE_BYTES >> 20} MiB")

    random, vocabulary_of = np.random.default_rng(seed), cache(partial(Vocabulary, seed=seed))
    makers = [Maker(tree, vocabulary_of, random) for tree in trees]
    in_turn = chain.from_iterable(zip_longest(*map(edge_cases, makers))) if edges else ()
    first = [record for record in in_turn if record]
    if len(first) > rows:
        raise Refused(f"the edge cases take {len(first):,} rows: ask for at least so many")

    parts = [(segment.records, maker.draw) for segment, maker in zip(segments, makers, strict=True)]
    chunk_rows = min(int(_CHUNK_BYTES / size), _ROWS_PER_SEGMENT * len(segments))
    rest = _chunks(mixture(parts, random), rows - len(first), chunk_rows, random)
    return chain([first] if first else [], rest)


def _chunks(
    source: Source, rows: int, chunk_rows: int, random: np.random.Generator
) -> Iterator[list[bytes]]:
    for done in range(0, rows, chunk_rows):
        count = min(chunk_rows, rows - done)
        yield source(count).take(random.permutation(count)).to_numpy(zero_copy_only=False).tolist()


def _record_bytes(tree: Node) -> float:
    """About how long a record is on average."""
    return sum(chances * _own_bytes(node) for node, chances in tree.walk(1))


def _own_bytes(node: Node) -> float:
    spec = node.spec
    common = sum(len(text) * share for text, share in spec.values.items())
    string = common + spec.invented_share * mean_length(spec.string_lengths)
    value = _SCALAR_BYTES + spec.type_shares.get("string", 0) * string
    keys = sum(len(key) * (1 - member.spec.missing_rate) for key, member in node.members.items())
    return (1 - spec.missing_rate) * (value + keys)
