"""Simulates the demo's surveys from known parameters. The tests and benchmarks use these simulators too."""
