"""The built-in scenario files and their data."""
