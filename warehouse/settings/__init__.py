"""The schema, parsing, validation and storage of settings. Their defaults are in models/staging."""
