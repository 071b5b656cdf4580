"""The one search loop: points in, scores out. It knows no rows, models or targets."""
