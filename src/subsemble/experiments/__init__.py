"""The code that the Snakemake rules call. Include `SNAKEFILE` as a module in your own workflow."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# The parent of `workflow/` and `config/`. A wheel has a copy of both.
PIPELINE = PACKAGE / "pipeline" if (PACKAGE / "pipeline").is_dir() else PACKAGE.parents[1]
SNAKEFILE = str(PIPELINE / "workflow" / "Snakefile")
