"""The parts of benchmark.py. The tests share its models."""
