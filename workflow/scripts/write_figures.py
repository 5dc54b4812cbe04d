"""Draw an experiment's figures."""

import json
from pathlib import Path
from typing import Any

from subsemble.experiments.jobs import configure_job

snakemake: Any

with configure_job(snakemake.log[0]):
    from subsemble.experiments.analysis.records import read_trials
    from subsemble.experiments.config.view import View
    from subsemble.experiments.figures.writing import write_figures

    records, settings, specs = json.loads(snakemake.params.job)
    view, directory = View(**settings), Path(snakemake.output[0])
    write_figures(specs, read_trials(records, view), view, directory)
