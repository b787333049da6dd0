"""Reads survey files into the `raw` schema without changing their values, and refuses invalid or ambiguous input."""
