"""Records from a spec, a chunk at a time."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain, zip_longest

import numpy as np

from stream.decode.limits import MAX_MESSAGE_BYTES
from stream.errors import Refused
from stream.testdata.fabricate.chunk import Chunk, Part
from stream.testdata.fabricate.draws import Portions
from stream.testdata.fabricate.edges import edge_cases
from stream.testdata.fabricate.maker import Maker
from stream.testdata.fabricate.spec import Spec
from stream.testdata.fabricate.strings import Vocabulary
from stream.testdata.fabricate.tree import Node, mean_length, tree_of

_CHUNK_BYTES = 32 * 2**20
_CHUNK_CELLS = 2**24
"""A column takes room even in the rows that lack it."""
_ROWS_PER_SEGMENT = 8192
_SCALAR_BYTES = 12


def fabricate(
    spec: Spec, rows: int, seed: int, edges: bool = False
) -> Iterator[list[bytes] | Chunk]:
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

    width = len({key for tree in trees for key in tree.members}) or 1
    step = min(int(_CHUNK_BYTES / size), _CHUNK_CELLS // width, _ROWS_PER_SEGMENT * len(segments))
    portions = Portions([segment.records for segment in segments], random)
    counts = (min(step, rows - done) for done in range(len(first), rows, step))
    rest = (_chunk(makers, portions.of(count), random) for count in counts)
    return chain([first] if first else [], rest)


def _chunk(
    makers: Sequence[Maker], portions: Sequence[tuple[int, int]], random: np.random.Generator
) -> Chunk:
    parts, orders, rows = [], [], 0
    for at, count in portions:
        parts.append(Part(makers[at].draw_members(count), count))
        orders.append(rows + random.permutation(count))
        rows += count
    return Chunk(parts, random.permutation(np.concatenate(orders)))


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
