# Snakemake applies these options to every run.

# The default scheduler starts an ILP solver to select each job.
scheduler: greedy
# Outputs are written atomically, so it is always safe to resume after a crash.
rerun-incomplete: true
# A failed job does not stop the jobs that are independent of it.
keep-going: true
