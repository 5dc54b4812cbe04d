"""The `boosting` learner."""
