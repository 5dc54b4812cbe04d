"""The `tree` and `forest` learners."""
