"""Refresh the committed results, or check a run against them."""

from pathlib import Path
from typing import Any

from subsemble.experiments.jobs import configure_job

snakemake: Any

with configure_job(snakemake.log[0]):
    from subsemble.experiments.analysis.reference import check_reference, update_reference

    action = update_reference if snakemake.params.is_update else check_reference
    for name in snakemake.params.experiments:
        action(Path("results", name))
