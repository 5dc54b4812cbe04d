"""Process-level utilities: compilation, threads, memory, seeds and parameter validation."""
