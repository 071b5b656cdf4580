"""`fit`: from a data file to a model, with no scenario."""
