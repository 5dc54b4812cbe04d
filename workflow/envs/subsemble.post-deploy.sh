#!/usr/bin/env bash
# Snakemake runs this in the new environment, from the working directory: a clone, or a study.
set -euo pipefail
python -m pip install --quiet -r requirements.txt
