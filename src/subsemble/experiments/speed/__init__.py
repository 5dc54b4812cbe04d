"""The timings of docs/benchmarks.md."""
