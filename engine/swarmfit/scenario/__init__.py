"""The typed scenario and its files. It knows no data."""
