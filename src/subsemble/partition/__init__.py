"""Fit the routers that divide rows into subsets."""
