# For `snakemake --use-conda`. Snakemake copies this file elsewhere, where requirements.txt is out
# of reach, so subsemble.post-deploy.sh installs the pinned versions.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - immutables # PyPI has no wheel of it
  - pip
