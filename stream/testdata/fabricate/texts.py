"""Columns of JSON texts, put together in bulk. A null stands for a missing value."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from stream.kernels import Ints, bounds_of
from stream.testdata.fabricate.times import DIRECTIVE, DIRECTIVES

Texts: TypeAlias = Any
Source = Callable[[int], Texts]
"""Makes so many more values."""
TEXT = pa.large_binary()
quoted = msgspec.json.encode


def texts_of(items: Iterable[bytes | None]) -> Texts:
    return pa.array(items, TEXT)


def constant(text: bytes | None) -> Source:
    scalar = pa.scalar(text, TEXT)
    return lambda count: pa.repeat(scalar, count)


def numerals(numbers: list[int] | list[float]) -> Texts:
    """Unlike Arrow's own spelling, this one keeps the point in 1.0."""
    listed = texts_of([msgspec.json.encode(numbers)[1:-1]])
    return pc.split_pattern(listed, ",").values[: len(numbers)]


def spell_times(moments: Ints, layout: str) -> Texts:
    """Epoch microseconds as JSON strings."""
    iso = pa.array(moments, pa.timestamp("us")).cast(pa.large_string()).cast(TEXT)
    parts = [
        pc.binary_slice(iso, *DIRECTIVES[piece]) if piece in DIRECTIVES else piece.encode()
        for piece in DIRECTIVE.split(quoted(layout).decode())
    ]
    return joined(pc.binary_slice(iso, 0, 0), *parts)


def joined(*parts: Texts | bytes, **options: str) -> Texts:
    arguments = [pa.scalar(p, TEXT) if isinstance(p, bytes) else p for p in (*parts, b"")]
    return pc.binary_join_element_wise(*arguments, **options)


def objects(members: Mapping[str, Texts], count: int) -> Texts:
    if not members:
        return constant(b"{}")(count)
    parts: list[Texts | bytes] = []
    for key, values in members.items():
        label = b"," + quoted(key) + b":"
        parts += [joined(label, values)] if values.null_count else [label, values]
    body = joined(*parts, null_handling="replace")
    return joined(pc.binary_replace_slice(body, 0, 1, "{"), b"}")


def arrays(elements: Texts, lengths: Ints) -> Texts:
    lists = pa.LargeListArray.from_arrays(bounds_of(lengths), elements.fill_null(b"null"))
    return joined(b"[", pc.binary_join(lists, pa.scalar(b",", TEXT)), b"]")
