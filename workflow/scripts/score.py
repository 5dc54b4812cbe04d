"""Score the predictions that an experiment's fit jobs stored, and concatenate them."""

from typing import Any

from subsemble.experiments.jobs import configure_job

snakemake: Any

with configure_job(snakemake.log[0]):
    from subsemble.experiments.analysis.predictions import score_records, write_predictions

    score_records(snakemake.params.records, snakemake.params.metrics, snakemake.output.scored)
    write_predictions(snakemake.params.records, snakemake.output.predictions)
