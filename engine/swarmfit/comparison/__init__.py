"""Optimizers head to head: the runs, their statistics and their report."""
