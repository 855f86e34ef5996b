"""How many rows to decode at a time."""

from stream.decode.batch import Batch

_FIRST_ROWS = 256
_MOST_ROWS = 16_384
_SLICE_BYTES = 16 * 2**20
_GROWTH = 8


class Slicer:
    """Sizes each slice by the one before, so that wide or long rows come in fewer at a time."""

    def __init__(self) -> None:
        self.position = 0
        self.rows = _FIRST_ROWS

    def passed(self, batch: Batch) -> Batch:
        """Takes note of a decoded slice, and hands it back."""
        size = batch.text.nbytes + sum(part.nbytes for part in batch.cells)
        fitting = len(batch) * _SLICE_BYTES // max(size, 1)
        self.rows = max(1, min(fitting, self.rows * _GROWTH, _MOST_ROWS))
        self.position += len(batch)
        return batch
