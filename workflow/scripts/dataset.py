"""Read or download a table, and store it as Parquet for the trials."""

from pathlib import Path
from typing import Any

from subsemble.experiments.jobs import configure_job

snakemake: Any

with configure_job(snakemake.log[0]):
    from subsemble.experiments.data.sources import prepare_table

    source, local_path = snakemake.params.source, snakemake.input.file or None
    prepare_table(source, local_path, snakemake.output[0], Path("results/.downloads"))
