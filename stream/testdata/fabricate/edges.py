"""A few values that between them show every null, absence, type and extreme of a field."""

import sys
from collections.abc import Sequence

import numpy as np

from stream.testdata.fabricate import times
from stream.testdata.fabricate.maker import Maker
from stream.testdata.fabricate.numbers import extremes, whole_extremes
from stream.testdata.fabricate.spec import FieldSpec, LengthBin, Type
from stream.testdata.fabricate.texts import objects, quoted, spell_times, texts_of

Cases = list[bytes | None]
"""JSON texts, and None for a missing value."""


def edge_cases(maker: Maker) -> Cases:
    spec = maker.spec
    cases: Cases = [None] if spec.missing_rate else []
    if spec.missing_rate < 1:
        if spec.null_rate or not spec.types:
            cases.append(b"null")
        for name in spec.types if spec.null_rate < 1 else ():
            cases += _of_type(maker, name)
    return list(dict.fromkeys(cases))


def _of_type(maker: Maker, name: Type) -> Sequence[bytes | None]:
    match name:
        case "integer" | "float":
            return _numbers(maker.spec, name)
        case "string":
            return _strings(maker)
        case "boolean":
            shares = {b"true": maker.spec.true_rate, b"false": 1 - maker.spec.true_rate}
            return [text for text, share in shares.items() if share]
        case "object":
            return _objects(maker)
        case "array" if maker.element:
            return _arrays(maker.element, maker.spec.array_lengths)
        case _:
            return list(maker.sources[name](1).to_pylist())


def _numbers(spec: FieldSpec, name: Type) -> list[bytes]:
    """The nearest that the type comes to each extreme, from within."""
    if name == "integer":
        return [b"%d" % number for number in whole_extremes(spec)]
    fitting = [float(number) for number in extremes(spec) if abs(number) <= sys.float_info.max]
    fractions = [low for low, _, _ in spec.numbers if low % 1]
    return [quoted(number) for number in fitting + fractions[:1] or [0.0]]


def _strings(maker: Maker) -> list[bytes]:
    spec = maker.spec
    common = sorted((text for text, share in spec.values.items() if share), key=_size)
    cases = [quoted(text) for text in common[:1] + common[-1:]]
    if spec.invented_share and spec.times:
        moments = [times.microseconds(moment) for moment in (spec.times.first, spec.times.last)]
        cases += spell_times(np.array(moments), spec.times.format).to_pylist()
    elif spec.invented_share:
        cases += maker.vocabulary.new_words(np.array(_bounds(spec.string_lengths))).to_pylist()
    return cases


def _objects(maker: Maker) -> Cases:
    """The members show their cases side by side, and then go on with ordinary values."""
    cases = {key: edge_cases(member) for key, member in maker.members.items()}
    count = max(map(len, cases.values()), default=1)
    members = {key: texts_of(_filled(cases[key], maker.members[key], count)) for key in cases}
    return list(objects(members, count).to_pylist())


def _arrays(element: Maker, bins: Sequence[LengthBin]) -> list[bytes]:
    shortest, longest = _bounds(bins)
    contents = [_filled([], element, length) for length in (shortest, longest)]
    if longest:
        length = min(max(low, 1) for low, high, _ in bins if high)
        contents += [_filled([case], element, length) for case in edge_cases(element)]
    return [b"[%b]" % b",".join(item or b"null" for item in items) for items in contents]


def _filled(cases: Cases, maker: Maker, count: int) -> Cases:
    return [*cases, *maker.draw(count - len(cases)).to_pylist()]


def _bounds(bins: Sequence[LengthBin]) -> tuple[int, int]:
    return min(low for low, _, _ in bins), max(high for _, high, _ in bins)


def _size(text: str) -> int:
    return len(text.encode())
