# The timings of docs/benchmarks.md. Each takes all cores, so they run one at a time.

import yaml

SPEED_RUNS = yaml.safe_load((ROOT / "config/speed.yaml").read_text())
TIMINGS = {name: run for group in SPEED_RUNS.values() for name, run in group.items()}


rule speed:
    input:
        expand("results/speed/{name}.csv", name=SPEED_RUNS["one_machine"]),


rule shapes:
    input:
        expand("results/speed/{name}.csv", name=SPEED_RUNS["shapes"]),


rule cluster_speed:
    input:
        expand("results/speed/{name}.csv", name=SPEED_RUNS["cluster"]),


rule timing:
    input:
        library=[os.path.relpath(path) for path in list_library_files()],
        code=list_sources("cluster", "experiments/run/timing.py", "experiments/speed"),
        r_script=ROOT / "workflow/scripts/speed.R",
    output:
        "results/speed/{name}.csv",
    log:
        "results/speed/logs/{name}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1024  # Snakemake lowers it to all cores
    params:
        run=lambda wildcards: TIMINGS[wildcards.name],
    script:
        SCRIPT_PATH.format("speed.py")
