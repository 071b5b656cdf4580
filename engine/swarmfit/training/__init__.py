"""Scores candidates, chooses one, and returns a typed result. It never touches the disk."""
