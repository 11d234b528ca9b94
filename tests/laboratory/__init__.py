"""Seeded measurement files whose truth is known, for the tests and benchmarks/device_fit.py."""
