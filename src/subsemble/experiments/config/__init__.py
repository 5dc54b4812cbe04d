"""Expand the config into jobs. Snakemake itself loads these modules, so imports are light."""
