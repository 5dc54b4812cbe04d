# Versions are pinned in requirements.txt alone. Snakemake is not on conda-forge, so pip installs it.
name: subsemble
channels:
  - conda-forge
dependencies:
  - python=3.14
  - immutables # Snakemake needs it, and PyPI has no wheel of it
  - pip
  - pip:
      - -r requirements.txt
