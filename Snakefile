# The entry point of a clone. `snakemake --cores all` builds Table 1.


include: "workflow/Snakefile"


workflow.default_target = rules.all.rule.name  # `include` restores the previous one.
