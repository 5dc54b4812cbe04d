# pip install snakemake-executor-plugin-slurm
# snakemake --profile workflow/profiles/slurm NAME
#
# Each fit job asks for its experiment's `threads`, `mem_mb` and `minutes`.
# The nodes need this checkout and its Python environment on a shared file system.
executor: slurm
jobs: 200
local-cores: 2
latency-wait: 60
keep-going: true
# Name your account and partition, unless the cluster has defaults for them:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
