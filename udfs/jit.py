"""Decorators that compile loops with Numba. It takes 0.3 s to import, so only modules with kernels import this one."""

import os
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import Any

import numba

from udfs import KERNEL_DIRECTORY_VARIABLE

# Reassociation lets sums use vector instructions. Infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}
_config: Any = numba.config  # its attributes are created at run time
_config_lock = Lock()

# The decorator for short functions that kernels call in their inner loops.
inline_kernel = numba.njit(inline="always")


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Return `function` as a Numba kernel, which is compiled at its first call, cached, and releases the GIL."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    enable_kernel_cache(dispatcher)
    return dispatcher


def enable_kernel_cache(dispatcher: Any) -> None:
    """Cache the machine code of a Numba function, if the environment names a directory for kernels."""
    if directory := os.environ.get(KERNEL_DIRECTORY_VARIABLE):
        # Numba reads CACHE_DIR in this call, and raises RuntimeError if it can write nowhere.
        with _config_lock, suppress(RuntimeError):
            user_directory, _config.CACHE_DIR = _config.CACHE_DIR, directory
            try:
                dispatcher.enable_caching()
            finally:
                _config.CACHE_DIR = user_directory
