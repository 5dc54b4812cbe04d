# Snakemake applies these options to every run.

# The default starts a solver to pick each job.
scheduler: greedy
# Outputs are written whole or not at all, so after a crash it is always right to carry on.
rerun-incomplete: true
# A job that fails does not stop those that can do without it.
keep-going: true
