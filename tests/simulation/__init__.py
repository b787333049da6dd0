"""Simulators that only the tests and benchmarks use. Those of the demo are in warehouse/simulation."""
