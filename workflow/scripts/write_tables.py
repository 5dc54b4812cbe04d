"""Join an experiment's trials, and write them with its tables."""

import json
from pathlib import Path
from typing import Any

from subsemble.experiments.jobs import configure_job

snakemake: Any

with configure_job(snakemake.log[0]):
    from subsemble.experiments.analysis import records
    from subsemble.experiments.analysis.failures import format_errors, format_failures
    from subsemble.experiments.config.view import View
    from subsemble.experiments.tables.writing import write_tables

    record_list, settings, specs = json.loads(snakemake.params.job)
    view, output = View(**settings), snakemake.output
    trials = records.read_trials(record_list, view)
    records.write_trials(trials, view, output.trials)
    records.write_provenance(record_list, output.provenance)
    records.write_json(snakemake.params.styles, output.styles)
    records.write_text(format_failures(trials, view), output.failures)
    records.write_text(format_errors(trials, view), output.errors)
    description = json.loads(snakemake.params.description) or ""
    write_tables(specs, trials, view, Path(output.opening), description)
