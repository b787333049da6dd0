"""Runs the named benchmarks, or all of them by default: python -m benchmarks [NAME ...]."""

import importlib
import sys

BENCHMARK_NAMES = [
    "profiles",
    "loading",
    "achievement",
    "typologies",
    "scaling",
    "builds",
    "recent",
    "estimates",
    "report",
    "end_to_end",
]

print("| Work | ilsa-warehouse | Peer | Times faster | Note |\n|---|---|---|---|---|")
for name in sys.argv[1:] or BENCHMARK_NAMES:
    importlib.import_module(f"benchmarks.{name}").main()
