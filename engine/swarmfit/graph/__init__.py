"""Operators, the graph that chains them, and its saved form. It knows no model and no target."""
