from numpy.testing import assert_array_equal

from swarmfit_tables.options import TableOptions
from swarmfit_tables.source import TableSource


def read(path, part=None, **options):
    return TableSource(TableOptions(**options)).read(path, part)


def assert_columns(table, expected):
    assert not table.faults
    assert list(table.columns) == list(expected)
    for name, values in expected.items():
        assert_array_equal(table.columns[name], values)


def says(table, words):
    return any(words in note for note in table.notes)
