"""Runs on disk: starting, resuming, opening and deploying them."""
