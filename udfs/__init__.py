"""Statistics as functions on NumPy arrays, and the bindings that make them SQL functions."""

__version__ = "0.3.0.dev0"

# The environment variable that names the directory in which Numba caches the compiled kernels.
KERNEL_DIRECTORY_VARIABLE = "ILSA_KERNEL_DIRECTORY"
