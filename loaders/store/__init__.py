"""Defines the `raw` schema and writes to it."""
