"""Readers of file formats. Each returns a `Source`, or a `Sheet` if the format does not store column types."""
