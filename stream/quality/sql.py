"""From a SQL condition, which sqlglot parses, to Arrow's kernels.

Only what is listed here can run. None of it reads a file, a clock or another row, or fails on
some value, so a record's outcome depends on that record alone.
"""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp, parse_one
from sqlglot.errors import ParseError, SqlglotError

from stream.decode.paths import child_path
from stream.quality.checks import INT64, try_pattern

Value = Any
"""An Arrow array or scalar with no nulls but SQL's unknown, or None where all of it is null."""
Term = Callable[[Mapping[str, Value]], Value]

_UNKNOWN = pa.scalar(None, pa.bool_())
_MAX_DEPTH = 100


class WrongType(Exception):
    """The operation is not defined on values of these types."""


def _expect(is_right: Callable[[pa.DataType], bool], value: Value) -> Value:
    if not is_right(value.type):
        raise WrongType
    return value


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _float(value: Value) -> Value:
    return _expect(_is_number, value).cast(pa.float64(), safe=False)


def _text(value: Value) -> Value:
    return _expect(pa.types.is_large_string, value)


def _truth(value: Value) -> Value:
    return _UNKNOWN if value is None else _expect(pa.types.is_boolean, value)


def _compare(kernel: Callable[..., Value], left: Value, right: Value) -> Value:
    if left.type == right.type and not pa.types.is_nested(left.type):
        return kernel(left, right)
    return kernel(_float(left), _float(right))


def _length(value: Value) -> Value:
    is_array = pa.types.is_large_list(value.type)
    return pc.list_value_length(value) if is_array else pc.utf8_length(_text(value))


def _coalesce(*values: Value) -> Value:
    """A field is null in all rows or in none, but a comparison can be unknown in only some."""
    present = [value for value in values if value is not None]
    if present and pa.types.is_boolean(present[0].type):
        return pc.coalesce(*(value for value in present if pa.types.is_boolean(value.type)))
    return present[0] if present else None


def _on(convert: Callable[[Value], Value], kernel: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *values: kernel(*map(convert, values))


# Arithmetic is in floats, which neither overflow nor refuse to divide by zero.
_OPERATIONS: Mapping[type, Callable[..., Value]] = {
    exp.EQ: partial(_compare, pc.equal),
    exp.NEQ: partial(_compare, pc.not_equal),
    exp.LT: partial(_compare, pc.less),
    exp.LTE: partial(_compare, pc.less_equal),
    exp.GT: partial(_compare, pc.greater),
    exp.GTE: partial(_compare, pc.greater_equal),
    exp.Add: _on(_float, pc.add),
    exp.Sub: _on(_float, pc.subtract),
    exp.Mul: _on(_float, pc.multiply),
    exp.Div: _on(_float, pc.divide),
    exp.Neg: _on(_float, pc.negate),
    exp.Abs: _on(_float, pc.abs),
    exp.Floor: _on(_float, pc.floor),
    exp.Ceil: _on(_float, pc.ceil),
    exp.Lower: _on(_text, pc.utf8_lower),
    exp.Upper: _on(_text, pc.utf8_upper),
    exp.Trim: _on(_text, pc.utf8_trim_whitespace),
    exp.Length: _length,
}
"""These give null for a null operand."""

_LOGIC: Mapping[type, Callable[..., Value]] = {
    exp.And: _on(_truth, pc.and_kleene),
    exp.Or: _on(_truth, pc.or_kleene),
    exp.Not: _on(_truth, pc.invert),
    exp.Coalesce: _coalesce,
}
_MATCHERS = {exp.Like: pc.match_like, exp.RegexpLike: pc.match_substring_regex}
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not, exp.RegexpLike, exp.Column, exp.Coalesce)


class Condition:
    """Raises `ValueError` for text that is not SQL, or that uses what is not offered."""

    def __init__(self, text: str) -> None:
        self.fields: list[str] = []
        tree = _parse(text)
        self._term = self._translate(tree)
        if not self.fields or not isinstance(tree.unnest(), _CONDITIONS):
            raise ValueError("expected something true or false of a field, such as `a <= b`")

    def evaluate(self, columns: Mapping[str, Value]) -> Value:
        """True, false or unknown. Each column has values of one type. Raises `WrongType`."""
        return _truth(self._term(columns))

    def _translate(self, node: Any) -> Term:
        match node:
            case exp.Column() | exp.Dot():
                return self._field(node)
            case exp.Paren():
                return self._translate(node.this)
            case (
                exp.Literal() | exp.Boolean() | exp.Null() | exp.Neg(this=exp.Literal(is_int=True))
            ):
                constant = _constant(node)
                return lambda columns: constant
            case _ if node.args.get("negate"):
                return self._translate(
                    exp.Not(this=node.__class__(**{**node.args, "negate": None}))
                )
            case exp.Is(expression=exp.Null()):
                return self._apply(_is_null, node.this)
            case exp.Between() if not node.args.get("symmetric"):
                low, high = node.args["low"], node.args["high"]
                return self._translate(exp.and_(node.this >= low, node.this <= high))
            case exp.In(expressions=[_, *_]):
                return self._apply(_is_among, node.this, *node.expressions)
            case exp.Like() | exp.RegexpLike() if _has_plain_pattern(node):
                return self._apply(_unless_null(_matcher(node)), node.this)
        return self._operation(node)

    def _operation(self, node: Any) -> Term:
        operands = list(node.iter_expressions())
        if type(node) in _LOGIC:
            return self._apply(_LOGIC[type(node)], *operands)
        is_plain = len(operands) == 1 + isinstance(node, exp.Binary)
        if type(node) in _OPERATIONS and is_plain and not node.args.get("position"):
            return self._apply(_unless_null(_OPERATIONS[type(node)]), *operands)
        raise ValueError(f"`{node.sql()}` is not offered: docs/quality.md lists what is")

    def _apply(self, operation: Callable[..., Value], *operands: Any) -> Term:
        terms = [self._translate(operand) for operand in operands]
        return lambda columns: operation(*(term(columns) for term in terms))

    def _field(self, node: Any) -> Term:
        if not all(isinstance(part, exp.Identifier | exp.Column | exp.Dot) for part in node.walk()):
            raise ValueError(f"`{node.sql()}` is not a field")
        first, *others = (part.name for part in node.parts)
        path = reduce(child_path, others, child_path(None, first))
        if path not in self.fields:
            self.fields.append(path)
        return lambda columns: columns[path]


def _parse(text: str) -> Any:
    try:
        tree = parse_one(text, into=exp.Condition)
    except ParseError as error:
        near = f" near `{error.errors[0]['highlight']}`" if error.errors else ""
        raise ValueError(
            f'cannot read this as SQL{near}. Put a field that is a keyword in "double quotes"'
        ) from None
    except (SqlglotError, RecursionError):
        raise ValueError("cannot read this as SQL: check its quotes and brackets") from None
    if any(node.depth > _MAX_DEPTH for node in tree.walk()):
        raise ValueError(f"is nested more than {_MAX_DEPTH} deep")
    return tree


def _constant(node: Any) -> Value:
    if isinstance(node, exp.Null):
        return None
    if isinstance(node, exp.Boolean) or node.is_string:
        return pa.scalar(node.this, pa.large_string() if node.is_string else pa.bool_())
    if node.is_int and node.to_py() in INT64:
        return pa.scalar(node.to_py())
    return pa.scalar(float(node.sql()))


def _unless_null(operation: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *values: None if any(value is None for value in values) else operation(*values)


def _is_null(value: Value) -> Value:
    return pa.scalar(True) if value is None else pc.is_null(value)


def _is_among(value: Value, *choices: Value) -> Value:
    equals = _unless_null(_OPERATIONS[exp.EQ])
    return reduce(_LOGIC[exp.Or], (equals(value, choice) for choice in choices))


def _has_plain_pattern(node: Any) -> bool:
    return bool(node.expression.is_string) and len(list(node.iter_expressions())) == 2


def _matcher(node: Any) -> Callable[[Value], Value]:
    pattern = node.expression.this
    if isinstance(node, exp.RegexpLike):
        try_pattern(pattern)
    return _on(_text, partial(_MATCHERS[type(node)], pattern=pattern))
