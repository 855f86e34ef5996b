import pytest

from tests.files.reading import batches_in, summary, written


@pytest.fixture
def read(tmp_path):
    """Writes a file and profiles it."""

    def read(name, content, **options):
        return summary(batches_in(written(tmp_path, name, content), **options))

    return read
