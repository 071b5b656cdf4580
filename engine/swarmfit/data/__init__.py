"""From a data source's columns to numbers that are split, with the test rows sealed."""
