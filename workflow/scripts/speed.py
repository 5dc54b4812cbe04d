"""Time one run of config/speed.yaml. Imports are late, as each benchmark needs other packages."""

from typing import Any

from subsemble.experiments.jobs import configure_job
from subsemble.files import write_csv

snakemake: Any

if __name__ == "__main__":  # Child processes import this script again.
    with configure_job(snakemake.log[0]):
        if "tool" in snakemake.params.run:
            from subsemble.experiments.speed.cluster import run_on_cluster

            table = run_on_cluster(**snakemake.params.run)
        elif "shape" in snakemake.params.run:
            from subsemble.experiments.speed.shapes import run_on_shape

            table = run_on_shape(**snakemake.params.run)
        else:
            from subsemble.experiments.speed.peers import run_benchmark

            table = run_benchmark(**snakemake.params.run, r_script=snakemake.input.r_script)
        write_csv(table, snakemake.output[0])
