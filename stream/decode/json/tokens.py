"""Kernels that read one JSON token each.

The text has a NUL after each message, which no token accepts, so none reads past its own.
A reader returns the position after its token, or a negative `Fault`.
"""

from enum import IntEnum

import numpy as np

from stream.decode.cells import Kind
from stream.decode.limits import MAX_NUMBER_LENGTH
from stream.kernels import (
    WORD,
    Bytes,
    fused_multiply_add,
    inlined,
    kernel,
    load_prefix,
    load_word,
    trailing_zeros,
)


class Fault(IntEnum):
    """Named after the reasons in `Skip`."""

    UNPARSEABLE = -1
    NON_OBJECT = -2
    TOO_DEEP = -3
    ARRAY_TOO_LONG = -4
    TOO_MANY_KEYS = -5
    KEY_TOO_LONG = -6
    NUMBER_TOO_LONG = -7


Token = tuple[int, int, int, int]
"""The position after it, then a cell's kind, value and size."""

QUOTE, BACKSLASH, COMMA, COLON, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY = b'"\\,:{}[]'
_SPACE, _TAB, _LINE_FEED, _RETURN, _MINUS, _PLUS, _POINT, _ZERO, _E = b" \t\n\r-+.0e"
_LOWER_CASE = 0x20
_UNPARSEABLE = Fault.UNPARSEABLE.value

_ONES = np.uint64(0x0101010101010101)
_HIGH_BITS, _PAST_NINE, _QUOTES, _BACKSLASHES, _SPACES, _ZEROS = (
    _ONES * np.uint64(byte) for byte in (0x80, 0x80 - 10, QUOTE, BACKSLASH, _SPACE, _ZERO)
)
_UNESCAPED = np.zeros(256, np.uint8)
_UNESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_HEX_DIGITS = np.array([b"0123456789abcdef".find(bytes([byte]).lower()) for byte in range(256)])
_REPLACEMENT_CHARACTER = 0xFFFD

_NULL, _TRUE, _FALSE, _NAN, _INFINITY, _UNICODE_ESCAPE = (
    np.uint64(int.from_bytes(word, "little"))
    for word in (b"null", b"true", b"false", b"NaN", b"Infinity", b"\\u")
)
_POWERS_OF_TEN = 10 ** np.arange(WORD + 1, dtype=np.uint64)
_EXACT_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
_LARGEST_INTEGER = np.uint64(2**63 - 1)
_EXACT_FLOATS = 2**53


@inlined
def skip_space(text: Bytes, at: int) -> int:
    while text[at] <= _SPACE and (
        text[at] == _SPACE or text[at] == _LINE_FEED or text[at] == _RETURN or text[at] == _TAB
    ):
        at += 1
    return at


@inlined
def read_value(text: Bytes, at: int) -> Token:
    """Reads a scalar, or the opening of a container.

    A float with a size is one whose rounding is too close to call here: it is left as text.
    """
    first = text[at]
    if first == QUOTE:
        after, size = read_string(text, at + 1)
        return after, Kind.STRING.value, at + 1, size
    if _is_digit(text[at + (first == _MINUS)]):
        return _read_number(text, at)
    if first == OPEN_OBJECT:
        return at + 1, Kind.OBJECT.value, 0, 0
    if first == OPEN_ARRAY:
        return at + 1, Kind.ARRAY.value, 0, 0
    if load_prefix(text, at, 4) == _NULL:
        return at + 4, Kind.NULL.value, 0, 0
    if load_prefix(text, at, 4) == _TRUE:
        return at + 4, Kind.TRUE.value, 0, 0
    if load_prefix(text, at, 5) == _FALSE:
        return at + 5, Kind.FALSE.value, 0, 0
    if load_prefix(text, at, 3) == _NAN:
        return at + 3, Kind.FLOAT.value, _bits(np.nan), 0
    if load_word(text, at) == _INFINITY:
        return at + 8, Kind.FLOAT.value, _bits(np.inf), 0
    if first == _MINUS and load_word(text, at + 1) == _INFINITY:
        return at + 9, Kind.FLOAT.value, _bits(-np.inf), 0
    return _UNPARSEABLE, 0, 0, 0


@inlined
def read_string(text: Bytes, start: int) -> tuple[int, int]:
    """Reads from after the opening quote, unescaping in place. Also returns the size."""
    at = start
    while not _string_stops(load_word(text, at)):
        at += WORD
    at += trailing_zeros(_string_stops(load_word(text, at))) >> 3
    if text[at] == QUOTE:
        return at + 1, at - start
    after, end = _unescape(text, at)
    return after, end - start


@inlined
def _string_stops(word: np.uint64) -> np.uint64:
    """Sets the high bit of the first quote, backslash or control character in a word."""
    borrows = ((word ^ _QUOTES) - _ONES) | ((word ^ _BACKSLASHES) - _ONES) | (word - _SPACES)
    return borrows & ~word & _HIGH_BITS


@kernel
def _unescape(text: Bytes, at: int) -> tuple[int, int]:
    end = at
    while text[at] != QUOTE:
        if text[at] >= _SPACE and text[at] != BACKSLASH:
            text[end] = text[at]
            at, end = at + 1, end + 1
        elif text[at] == BACKSLASH and _UNESCAPED[text[at + 1]]:
            text[end] = _UNESCAPED[text[at + 1]]
            at, end = at + 2, end + 1
        else:
            at, code = _read_code_point(text, at)
            if code < 0:
                return _UNPARSEABLE, end
            end = _write_utf8(text, end, code)
    return at + 1, end


@inlined
def _read_code_point(text: Bytes, at: int) -> tuple[int, int]:
    code = _code_unit(text, at)
    if code >> 11 != 0xD800 >> 11:
        return at + 6, code
    low = _code_unit(text, at + 6)
    if code >> 10 == 0xD800 >> 10 and low >> 10 == 0xDC00 >> 10:
        return at + 12, 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00)
    return at + 6, _REPLACEMENT_CHARACTER  # half of a surrogate pair


@inlined
def _code_unit(text: Bytes, at: int) -> int:
    if load_prefix(text, at, 2) != _UNICODE_ESCAPE:
        return _UNPARSEABLE
    code = 0
    for index in range(at + 2, at + 6):
        digit = _HEX_DIGITS[text[index]]
        if digit < 0:
            return _UNPARSEABLE
        code = code * 16 + digit
    return code


@inlined
def _write_utf8(text: Bytes, at: int, code: int) -> int:
    following = int(code >= 0x80) + int(code >= 0x800) + int(code >= 0x10000)
    lead = (0xFF80 >> following) & 0xFF if following else 0
    text[at] = lead | (code >> (6 * following))
    for index in range(1, following + 1):
        text[at + index] = 0x80 | (code >> (6 * (following - index))) & 0x3F
    return at + following + 1


@inlined
def _read_number(text: Bytes, start: int) -> Token:
    negative = text[start] == _MINUS
    first = start + negative
    at, digits = _read_digits(text, first, np.uint64(0))
    point, length, exponent = at, at - first, 0
    if text[first] == _ZERO and length > 1:
        return _UNPARSEABLE, 0, 0, 0
    if text[at] == _POINT and _is_digit(text[at + 1]):
        at, digits = _read_digits(text, at + 1, digits)
        exponent = point + 1 - at
        length -= exponent + (text[first] == _ZERO)
    if text[at] | _LOWER_CASE == _E:
        at, power = _read_exponent(text, at + 1)
        exponent += power
    if at - start > MAX_NUMBER_LENGTH:
        return Fault.NUMBER_TOO_LONG.value, 0, 0, 0

    fits = length < 20  # or `digits` has wrapped around
    if at == point:
        if fits and digits <= _LARGEST_INTEGER + np.uint64(negative):
            return at, Kind.INTEGER.value, int(np.int64(-digits if negative else digits)), 0
        return at, Kind.HUGE_INTEGER.value, start, at - start
    number = _nearest_float(int(np.int64(digits)), exponent) if fits else np.nan
    if np.isnan(number):
        return at, Kind.FLOAT.value, start, at - start
    return at, Kind.FLOAT.value, _bits(-number if negative else number), 0


@inlined
def _read_digits(text: Bytes, at: int, digits: np.uint64) -> tuple[int, np.uint64]:
    """A word at a time, since a branch on each digit would often be mispredicted."""
    count = WORD
    while count == WORD:
        word = load_word(text, at) ^ _ZEROS
        count = trailing_zeros(((word + _PAST_NINE) | word) & _HIGH_BITS) >> 3
        half_gap = 4 * (WORD - count)  # a shift by all 64 bits at once is undefined
        digits = digits * _POWERS_OF_TEN[count] + _decimal(word << half_gap << half_gap)
        at += count
    return at, digits


@inlined
def _decimal(digits: np.uint64) -> np.uint64:
    """Of eight bytes from 0 to 9, the lowest first. Adds them up in pairs, three times."""
    digits = (digits * np.uint64(10) + (digits >> 8)) & np.uint64(0x00FF00FF00FF00FF)
    digits = (digits * np.uint64(100) + (digits >> 16)) & np.uint64(0x0000FFFF0000FFFF)
    return (digits * np.uint64(10_000) + (digits >> 32)) & np.uint64(0xFFFFFFFF)


@inlined
def _read_exponent(text: Bytes, start: int) -> tuple[int, int]:
    first = start + (text[start] == _MINUS or text[start] == _PLUS)
    at, digits = _read_digits(text, first, np.uint64(0))
    power = int(np.int64(digits)) if at - first < 10 else 10**9
    return (at if at > first else _UNPARSEABLE), (-power if text[start] == _MINUS else power)


@inlined
def _nearest_float(digits: int, exponent: int) -> float:
    """`digits * 10**exponent`, correctly rounded, or NaN where that takes long arithmetic."""
    if abs(exponent) >= len(_EXACT_POWERS_OF_TEN) or not 0 <= digits < 2**62:
        return np.nan
    power: float = _EXACT_POWERS_OF_TEN[abs(exponent)]
    if digits <= _EXACT_FLOATS:
        return digits / power if exponent < 0 else digits * power
    if exponent > 0:
        return np.nan
    # Divide, then correct by the remainder; trust that only if a nudge rounds the same way.
    rounded = float(digits)
    quotient = rounded / power
    remainder: float = fused_multiply_add(-quotient, power, rounded) + (digits - int(rounded))
    correction = remainder / power
    low, high = quotient + correction * (1 - 1e-9), quotient + correction * (1 + 1e-9)
    return low if low == high else np.nan


@inlined
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _ZERO + 9


@inlined
def _bits(number: float) -> int:
    return int(np.float64(number).view(np.int64))
