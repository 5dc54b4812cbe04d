# Every type of job, on small data: `snakemake --cores all quick`. The tests run it.
datasets:
  quick_wave: {label: Wave, signal: 3 * sin(x1), input_variance: 4, n_train: 200, n_test: 200}

methods:
  quick_srt:
    label: SRT, 20 trees
    estimator: srt_paper
    companions: [nonnegative]
    settings: {forest__n_estimators: 20, cv: 5}
  quick_oracle: {label: Random oracle, estimator: random_oracle, of: quick_srt}

experiments:
  quick:
    description: Table 1 in miniature, to try the workflow.
    datasets: [quick_wave, yacht]
    methods: [quick_srt, quick_oracle]
    trials: 3
    warm_up: false
    tables: [table1, table1_nonnegative, published, summary]
    figures: [paired, curves]
