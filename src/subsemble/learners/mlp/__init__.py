"""The `mlp` learner."""
