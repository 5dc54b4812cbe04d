"""The `gp` learner."""
