"""The exception for errors that the input did not cause. Invalid input raises `Refusal`."""


class Failure(Exception):
    """A system or build error (exit status 1). The message gives the cause and the resulting state of the warehouse."""
