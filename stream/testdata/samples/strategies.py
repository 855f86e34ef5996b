"""How each strategy ranks records, and how many it has to hold."""

import pkgutil
from collections.abc import Callable
from functools import partial
from inspect import signature
from math import inf

import numpy as np

from stream.config.samples import GRAPH, KEY, STRATIFIED, UNIFORM, Sampling
from stream.errors import Refused
from stream.kernels import Floats
from stream.testdata.samples.rows import Rows
from stream.testdata.samples.sample import Pool, Sample

Strategy = Callable[[Rows], Floats]
"""Ranks each row. The lowest are kept; infinity and NaN never are."""

GRAPH_SURPLUS = 25
"""Which nodes are dense in edges shows only in the whole, so there must be many to choose from."""
_STRATIFIED_SURPLUS = 2
_CLASS_RESERVE = 32
"""The surplus gives a class its share all but surely, unless that share is smaller than this."""


def strategy_for(sampling: Sampling) -> Strategy:
    """Raises `Refused` if the user's own cannot be imported, or does not take its options."""
    if sampling.strategy in (UNIFORM, STRATIFIED):
        return lambda rows: rows.random
    if sampling.strategy in (KEY, GRAPH):
        # An edge ranks as its later end, so it is under a cut exactly when both of its nodes are.
        fields = sampling.ends or sampling.fields
        return lambda rows: np.maximum.reduce([rows.hashed(field) for field in fields])
    try:
        function = pkgutil.resolve_name(sampling.strategy)
        signature(function).bind(None, **sampling.options)
    except Exception as error:  # importing runs the user's code
        raise Refused(f"cannot use the sampling strategy {sampling.strategy}: {error}") from None
    return partial(function, **sampling.options)


def empty_sample(sampling: Sampling) -> Sample:
    size, nbytes, fraction = sampling.size, int(sampling.max_bytes), sampling.fraction or inf
    if sampling.strategy == GRAPH:
        return Sample(Pool(size * GRAPH_SURPLUS, nbytes))
    if sampling.strategy == STRATIFIED:
        cut = (fraction * _STRATIFIED_SURPLUS, 0.0)
        return Sample(Pool(size * _STRATIFIED_SURPLUS, nbytes // 2, cut), sampling.max_classes)
    return Sample(Pool(size, nbytes, (fraction, 0.0)))


def empty_class(sampling: Sampling) -> Pool:
    nbytes = sampling.max_bytes // 2 // sampling.max_classes
    return Pool(max(sampling.floor, _CLASS_RESERVE), nbytes)
