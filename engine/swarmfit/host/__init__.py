"""Hooks, the discovery of plugins, and where a job runs. It knows no scenario."""
