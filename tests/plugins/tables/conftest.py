import pytest

from tests.plugins.tables.reading import read


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, saved_as="utf-8", /, **options):
        path = tmp_path / "données [1].csv"
        path.write_bytes(text.encode(saved_as))
        return read(path, **options)

    return write_and_read
