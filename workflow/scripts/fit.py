"""Fit and score one method on some blocks of trials."""

from typing import Any

from subsemble.experiments.jobs import configure_job

snakemake: Any

with configure_job(snakemake.log[0]):
    from subsemble.experiments.analysis.records import write_json
    from subsemble.experiments.run.fits import make_record

    if "subsemble" in snakemake.params.software:
        from filelock import FileLock

        from subsemble.learners.warm_up import compile_kernels, is_cached

        # Numba does not lock its cache. On each CPU type, one job compiles while others wait.
        with FileLock(".snakemake/kernels.lock"):
            if not is_cached():
                print("Compiling the kernels, once.", flush=True)
            compile_kernels()
    # Snakemake grants fewer threads than requested if it has fewer cores.
    threads, table = {"threads": snakemake.threads}, snakemake.input.table or None
    specs = snakemake.params.specs.by_name
    records = {name: make_record(spec | threads, table) for name, spec in specs.items()}
    for name, record in records.items():
        write_json(record, f"{snakemake.output[0]}/{name}.json")
