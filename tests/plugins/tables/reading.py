from pathlib import Path

from numpy.testing import assert_array_equal

from swarmfit_tables.options import TableOptions
from swarmfit_tables.source import TableSource

FILES = Path(__file__).parent / "files"


def read(path, part=None, answers=True, wanted=(), **options):
    source = TableSource(TableOptions(**options))
    source.wanted = wanted
    return source.read(path, part, answers)


def assert_columns(table, expected):
    assert not table.faults
    assert list(table.columns) == list(expected)
    for name, values in expected.items():
        assert_array_equal(table.columns[name], values)


def says(table, words):
    return any(words in note for note in table.notes)
