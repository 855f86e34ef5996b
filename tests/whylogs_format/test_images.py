"""The DataSketches library judges the images that we write and read."""

import datasketches
import numpy as np
import pytest

from stream.profile.portable import export_column
from stream.profile.sketches import distinct, images
from tests.support.profiles import profile_of

SIZES = [1, 7, 8, 24, 25, 384, 385, 1024, 1025, 30_000]


def library_hll(count, lg_k=12, kind=datasketches.tgt_hll_type.HLL_8):
    sketch = datasketches.hll_sketch(lg_k, kind)
    for number in range(count):
        sketch.update(number)
    return sketch


@pytest.mark.parametrize("count", SIZES)
def test_the_library_loads_and_goes_on_with_our_images(count):
    column = export_column(profile_of([{"v": number} for number in range(count)]).columns["v"])

    kll = datasketches.kll_doubles_sketch.deserialize(column.kll)
    assert (kll.n, kll.get_min_value(), kll.get_max_value()) == (count, 0, count - 1)
    kll.update(np.arange(count, 2 * count, dtype=float))
    assert kll.get_rank(count - 0.5) == pytest.approx(0.5, abs=0.01)

    union = datasketches.hll_union(12)
    union.update(datasketches.hll_sketch.deserialize(column.hll))
    union.update(library_hll(count))
    assert union.get_estimate() == pytest.approx(count, rel=0.04)

    if count <= 768:
        top = datasketches.frequent_strings_sketch.deserialize(column.top)
        assert (top.total_weight, top.get_estimate(str(count - 1))) == (count, 1)


@pytest.mark.parametrize("lg_k", [12, 14])
@pytest.mark.parametrize("count", [0, 5, 100, 3000, 400_000])
def test_every_kind_of_hll_image_gives_the_same_registers(count, lg_k):
    expected = distinct.registers_of(images.read_hll(library_hll(count).serialize_compact()).copy())

    for kind in ("HLL_4", "HLL_6", "HLL_8"):
        sketch = library_hll(count, lg_k, getattr(datasketches.tgt_hll_type, kind))
        for image in sketch.serialize_compact(), sketch.serialize_updatable():
            assert (distinct.registers_of(images.read_hll(image).copy()) == expected).all()


def test_a_register_too_high_for_four_bits_is_read_from_the_exceptions():
    wide = bytearray(library_hll(3000).serialize_compact())
    wide[-1] = 40
    union = datasketches.hll_union(12)
    union.update(datasketches.hll_sketch.deserialize(bytes(wide)))
    narrow = union.get_result(datasketches.tgt_hll_type.HLL_4)

    for image in narrow.serialize_compact(), narrow.serialize_updatable():
        assert distinct.registers_of(images.read_hll(image)).tobytes() == wide[-4096:]


def test_registers_coarser_than_ours_are_refused():
    with pytest.raises(ValueError, match="lg_k 10"):
        images.read_hll(library_hll(3000, lg_k=10).serialize_compact())
