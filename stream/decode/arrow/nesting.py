"""Takes apart the Arrow types that hold other types."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from stream.decode.arrow.scalars import invalid_texts, simplify
from stream.decode.cells import Indexes
from stream.kernels import Ints, bounds_of

_VIEWS = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}
_LISTS = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)


def is_list(array: pa.Array) -> bool:
    return isinstance(array.type, _LISTS) and not types.is_map(array.type)


def unwrapped(array: pa.Array) -> pa.Array:
    """The values behind an encoding, a view or an extension type."""
    if types.is_dictionary(array.type):
        return unwrapped(array.dictionary).take(array.indices)
    if types.is_run_end_encoded(array.type):
        return unwrapped(pc.run_end_decode(array))
    if isinstance(array.type, pa.BaseExtensionType) and not isinstance(array.type, pa.UuidType):
        return unwrapped(array.storage)
    plain = _without_views(array.type)
    return array if plain == array.type else array.cast(plain)


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Arrow can neither filter nor reorder views, which is how polars holds text."""
    if kind.id in _VIEWS:
        return _VIEWS[kind.id]
    inner = [kind.field(index) for index in range(kind.num_fields)]
    plain = [field.with_type(_without_views(field.type)) for field in inner]
    if plain == inner or types.is_union(kind):
        return kind
    if types.is_struct(kind):
        return pa.struct(plain)
    return pa.map_(*plain[0].type) if types.is_map(kind) else pa.large_list(plain[0])


def sizes_of(lists: pa.Array) -> Indexes:
    sizes: Indexes = pc.list_value_length(_as_list(lists)).to_numpy().astype(np.int32)
    return sizes


def members_of(union: pa.Array) -> Iterator[tuple[Ints, pa.Array]]:
    """For each type in a union: where it occurs, and its values there."""
    window = slice(union.offset, union.offset + len(union))
    codes = np.frombuffer(union.buffers()[1], np.int8)[window]
    for index, code in enumerate(union.type.type_codes):
        picks = places = np.flatnonzero(codes == code)
        if union.type.mode == "dense":
            places = np.frombuffer(union.buffers()[2], np.int32)[window][picks].astype(np.int64)
        yield picks, unwrapped(union.field(index)).take(places)


def _as_list(array: pa.Array) -> pa.Array:
    if not types.is_map(array.type):
        return array
    return array.cast(pa.list_(pa.struct([array.type.key_field, array.type.item_field])))


def children_of(objects: pa.Array) -> Iterator[tuple[str | None, Ints | slice, pa.Array]]:
    """For each key of structs or maps: the objects that have it, and their values.

    Of a repeated key the last counts, as in JSON. A key that cannot be text is None.
    """
    if types.is_struct(objects.type):
        for key, values in dict(zip(objects.type.names, objects.flatten(), strict=True)).items():
            yield key, slice(None), values
        return
    keys, values = _as_list(objects).flatten().flatten()
    if not len(keys):
        return
    owners = np.repeat(np.arange(len(objects)), sizes_of(objects))
    names, codes = _key_names(keys)
    order = np.argsort(codes, kind="stable")
    for name, (start, end) in zip(names, pairwise(bounds_of(np.bincount(codes))), strict=True):
        entries = order[start:end]
        entries = entries[np.diff(owners[entries], append=-1) != 0]
        yield name, owners[entries], values.take(entries)


def _key_names(keys: pa.Array) -> tuple[list[str | None], Ints]:
    if types.is_nested(keys.type):
        return [None], np.zeros(len(keys), np.int64)
    encoded = simplify(unwrapped(keys)).cast(pa.large_string()).dictionary_encode()
    names = encoded.dictionary
    if (invalid := invalid_texts(names)) is not None:
        names = pc.if_else(invalid, None, names)
    return names.to_pylist(), encoded.indices.to_numpy()
