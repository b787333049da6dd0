"""Loads the files that the OECD and the IEA publish. docs/official-files.md lists the assumptions about them."""
