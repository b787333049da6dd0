"""Benchmarks of the warehouse and of comparable tools (peers). docs/performance.md has the results and the method."""
