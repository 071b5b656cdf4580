"""The one search loop, and what the host does for every optimizer and model."""
