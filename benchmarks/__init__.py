"""Measurements of speed, memory and effort. Run `python -m benchmarks --help`."""
