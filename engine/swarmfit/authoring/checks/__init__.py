"""The checks of each contract. A public method is a check: it passes, or fails with the reason."""
