# Ablations of the default settings, and the SRT paper's open questions. See docs/benchmarks.md.
datasets:
  all_diamonds: {rdataset: ggplot2/diamonds, target: price, folds: 5, max_train: 12000, max_test: 4000}
  friedman:
    signal: 10 * sin(pi * x1 * x2) + 20 * (x3 - 0.5)**2 + 10 * x4 + 5 * x5
    n_inputs: 10
    inputs: uniform
    n_train: 12000
    n_test: 4000

methods:
  without_ridge: {label: without ridge, estimator: srt, settings: {ridge: drop}}
  without_gp: {label: without gp, estimator: srt, settings: {gp: drop}}
  without_boosting: {label: without boosting, estimator: srt, settings: {boosting: drop}}
  without_mlp: {label: without mlp, estimator: srt, settings: {mlp: drop}}
  super_learner_default: {label: Super Learner, estimator: super_learner}
  full_search: {label: full search, estimator: srt, settings: {search: full}}
  greedy_search: {label: greedy search, estimator: srt, settings: {search: greedy}}
  penalised_search: {label: penalised search, estimator: srt, settings: {search: penalised}}
  risk_splits: {label: splits by risk, estimator: srt, settings: {search: full, split: risk}}

experiments:
  searches:
    description: When to stop growing, and how to split, against the Super Learner at the root.
    datasets: &public [ames, concrete, diamonds, auto, wage, churn, credit, hpc]
    methods: [super_learner_default, full_search, greedy_search, penalised_search, risk_splits]
    <<: &ratios {seed: 0, trials: 2, warm_up: false, tables: [ratios, ratios_by_dataset], figures: []}
  leave_one_out:
    description: The default SRT without each of its learners in turn.
    datasets: *public
    methods: [srt_default, without_ridge, without_gp, without_boosting, without_mlp]
    <<: *ratios
    trials: 1
  start_sizes:
    description: Accuracy and time against the size of the partitions where SRT starts.
    datasets: [all_diamonds, friedman]
    methods: [srt_default]
    sweep:
      srt_default.start_size: [750, 1500, 3000, 6000]
    seed: 0
    trials: 1
    warm_up: false
