seed: 2019

figure_defaults:
  style: config/journal.mplstyle

datasets:
  cohort:
    label: Cohort
    constants: {tau: 0.4, confounding: 1}
    variables:
      severity: norm()
      treated: bernoulli(expit(confounding * severity))
    signal: tau * treated + 0.5 * severity
    estimand: tau

methods:
  crude:
    label: Crude
    function: study.estimators.estimate_by_regression
  adjusted:
    label: Regression
    function: study.estimators.estimate_by_regression
    settings: {covariates: [severity]}
  weighted:
    label: Weighting
    function: study.estimators.estimate_by_weighting
    settings: {covariates: [severity]}

experiments:
  effects:
    description: Three estimators of a treatment effect, by sample size and confounding.
    datasets: [cohort]
    methods: [adjusted, weighted, crude]
    trials: 1000
    sweep:
      n_train: [30, 100, 300]
      confounding: [0, 0.5, 2]
    setting_labels: {n_train: n}
    tables:
      - performance
      - {table: study.tables.tabulate_weights, name: weights, caption: The largest weight.}
    figures:
      - {figure: nested_loop, settings: {metric: bias}}
      - {figure: heat_map, settings: {metric: coverage}}
      - {figure: zip, select: {n_train: 100}}
      - {figure: empirical_se, select: {confounding: 2}, width: 3.4} # one column of a journal
      - {figure: study.figures.plot_errors, name: errors, select: {n_train: 300, confounding: 2}}
