# config/README.md of subsemble explains every key.
seed: 1

datasets:
  trial:
    label: Randomised trial
    constants: {tau: 0.5}
    variables:
      age: norm()
      treated: bernoulli(0.5)
    signal: tau * treated + age # y is this plus normal noise
    estimand: tau
    n_train: 100

methods:
  unadjusted:
    label: Unadjusted
    function: estimators.estimate_effect
  adjusted:
    label: Adjusted
    function: estimators.estimate_effect
    settings: {covariates: [age]}

experiments:
  study:
    description: Does adjusting for a covariate make a trial's estimate more precise?
    datasets: [trial]
    methods: [unadjusted, adjusted]
    trials: 200
    sweep:
      tau: [0, 0.5]
    tables: [performance]
    figures: [zip, power]
