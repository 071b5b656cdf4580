"""Choosing the cheapest arithmetic that keeps a graph within its tolerance: a curve, a surface or layers."""
