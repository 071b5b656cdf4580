"""The public functions. Each checks its arguments, calls the rooms that do the work, and has the report drawn."""
