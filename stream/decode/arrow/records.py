"""Arrow values as the Python values that JSON would give, for the few records that are shown."""

from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from stream.decode.arrow.nesting import children_of, is_list, members_of, sizes_of, unwrapped
from stream.decode.arrow.scalars import simplify
from stream.decode.batch import Record
from stream.kernels import bounds_of


def to_python(array: pa.Array) -> list[Any]:
    array = unwrapped(array)
    found: list[Any] = [None] * len(array)
    if types.is_union(array.type):
        parts = [(picks, to_python(member)) for picks, member in members_of(array)]
    elif array.null_count:
        present = np.flatnonzero(array.is_valid().to_numpy(zero_copy_only=False))
        parts = [(present, to_python(array.drop_null()))]
    else:
        return _present_to_python(array) if found else []
    for picks, values in parts:
        for at, value in zip(picks.tolist(), values, strict=True):
            found[at] = value
    return found


def _present_to_python(array: pa.Array) -> list[Any]:
    if not types.is_nested(array.type):
        values = simplify(array).to_pylist()
        return [int(value) if isinstance(value, Decimal) else value for value in values]
    if is_list(array):
        elements = to_python(array.flatten())
        return [elements[start:end] for start, end in pairwise(bounds_of(sizes_of(array)))]
    objects: list[Record] = [{} for _ in range(len(array))]
    for key, picks, values in children_of(array):
        for at, value in zip(np.arange(len(array))[picks], to_python(values), strict=True):
            objects[at][key or ""] = value
    return objects
