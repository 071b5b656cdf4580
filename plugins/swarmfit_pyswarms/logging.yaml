# A logging configuration that changes nothing. See library.py.
version: 1
incremental: true
