"""The exception for invalid input."""


class Refusal(Exception):
    """Invalid input or usage (exit status 2). The message gives the file, location, cause and remedy."""
