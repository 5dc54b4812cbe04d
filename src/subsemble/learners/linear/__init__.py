"""The linear learners, and the solvers that they share."""
