"""The kernel that walks JSON messages and writes a cell for each value."""

from stream.decode.cells import DISCARD, Cells, Indexes, Kind
from stream.decode.json.tokens import (
    CLOSE_ARRAY,
    CLOSE_OBJECT,
    COLON,
    COMMA,
    QUOTE,
    Fault,
    read_string,
    read_value,
    skip_space,
)
from stream.decode.json.tree import FULL, NO_KEY, ROOT, PathTree, child_node, same_text
from stream.decode.limits import MAX_ARRAY_LENGTH, MAX_DEPTH, MAX_OBJECT_KEYS, MAX_PATH_BYTES
from stream.kernels import Bytes, Ints, inlined, kernel, load_prefix

TREE_FULL = -100
_BYTE_ORDER_MARK = int.from_bytes("\ufeff".encode(), "little")


@kernel
def scan(
    text: Bytes,
    starts: Ints,
    tree: PathTree,
    stack: Ints,
    cells: Cells,
    nodes: Indexes,
    faults: Ints,
) -> int:
    """Fills `cells`, each cell's node, and each row's fault. Returns how many cells there are."""
    count = 0
    for row in range(len(faults)):
        start, end = starts[row], starts[row + 1] - 1
        result = _scan_message(text, start, end, row, tree, stack, cells, nodes, count)
        if result == TREE_FULL:
            return result
        if result < 0:
            faults[row] = result
        else:
            nodes[count] = DISCARD  # the record itself
            count = result
    return count


@inlined
def _scan_message(
    text: Bytes,
    at: int,
    end: int,
    row: int,
    tree: PathTree,
    stack: Ints,
    cells: Cells,
    nodes: Indexes,
    count: int,
) -> int:
    """Returns the new count of cells, or a fault. `stack` holds the open containers' cells."""
    record, node, depth = count, ROOT, 0
    if load_prefix(text, at, 3) == _BYTE_ORDER_MARK:
        at += 3
    while True:
        at, kind, value, size = read_value(text, skip_space(text, at))
        if at < 0:
            return at
        cells.rows[count], cells.kinds[count], nodes[count] = row, kind, node
        cells.values[count], cells.sizes[count] = value, size
        if _is_container(kind):
            if depth == MAX_DEPTH:
                return Fault.TOO_DEEP.value
            stack[depth] = count
            depth += 1
        count += 1

        at = skip_space(text, at)
        while depth and text[at] == _closer(cells.kinds[stack[depth - 1]]):
            depth -= 1
            cells.values[stack[depth]] = count  # where its contents end
            at = skip_space(text, at + 1)
        if not depth:
            break
        at, node = _next_member(text, at, stack[depth - 1], tree, cells, nodes, count)
        if at < 0:
            return at

    if at != end:
        return Fault.UNPARSEABLE.value
    return count if cells.kinds[record] == Kind.OBJECT else Fault.NON_OBJECT.value


@inlined
def _next_member(
    text: Bytes, at: int, container: int, tree: PathTree, cells: Cells, nodes: Indexes, count: int
) -> tuple[int, int]:
    """Reads up to a container's next value. Returns its position, or a fault, and its node."""
    if cells.sizes[container]:
        if text[at] != COMMA:
            return Fault.UNPARSEABLE.value, ROOT
        at = skip_space(text, at + 1)
    cells.sizes[container] += 1

    if cells.kinds[container] == Kind.ARRAY:
        if cells.sizes[container] > MAX_ARRAY_LENGTH:
            return Fault.ARRAY_TOO_LONG.value, ROOT
        node = child_node(tree, text, nodes[container], at, NO_KEY)
        return TREE_FULL if node == FULL else at, node

    if cells.sizes[container] > MAX_OBJECT_KEYS:
        return Fault.TOO_MANY_KEYS.value, ROOT
    if text[at] != QUOTE:
        return Fault.UNPARSEABLE.value, ROOT
    at, node = _read_key(text, at + 1, tree, nodes[container])
    if at < 0:
        return at, ROOT
    at = skip_space(text, at)
    if text[at] != COLON:
        return Fault.UNPARSEABLE.value, ROOT
    earlier = tree.nodes[node]["last_cell"]
    tree.nodes[node]["last_cell"] = count
    if container < earlier < count and nodes[earlier] == node:
        _discard(cells, nodes, earlier)  # of a repeated key, the last one counts
    return at + 1, node


@inlined
def _read_key(text: Bytes, start: int, tree: PathTree, parent: int) -> tuple[int, int]:
    """Keys mostly come in the same order as last time, so it tries that before it searches."""
    holder = tree.nodes[parent]
    previous = tree.nodes[holder["last_child"]]
    node = previous["follower"]
    size = tree.nodes[node]["key_size"]
    after = start + size + 1
    if not (
        node != ROOT
        and same_text(text, tree.nodes[node]["key_start"], start, size)
        and text[after - 1] == QUOTE
    ):
        after, size = read_string(text, start)
        if after < 0:
            return after, ROOT
        if holder["path_size"] + size > MAX_PATH_BYTES:
            return Fault.KEY_TOO_LONG.value, ROOT
        node = child_node(tree, text, parent, start, size)
        if node == FULL:
            return TREE_FULL, ROOT
        # A key with escapes differs from its spelling, and cannot be recognized by it.
        if holder["last_child"] != ROOT and after == start + size + 1:
            previous["follower"] = node
    holder["last_child"] = node
    return after, node


@inlined
def _discard(cells: Cells, nodes: Indexes, cell: int) -> None:
    end = cells.values[cell] if _is_container(cells.kinds[cell]) else cell + 1
    for inner in range(cell, end):
        nodes[inner] = DISCARD


@inlined
def _is_container(kind: int) -> bool:
    return kind == Kind.OBJECT or kind == Kind.ARRAY


@inlined
def _closer(kind: int) -> int:
    return CLOSE_OBJECT if kind == Kind.OBJECT else CLOSE_ARRAY
