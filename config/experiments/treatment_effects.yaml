# Confounded, nonlinear designs, in which a linear and a logistic model are both wrong.
datasets:
  smooth_confounding:
    label: Smooth
    n_inputs: 3
    variables:
      treated: bernoulli(expit(0.5 * x1 + 1.2 * cos(x1) + 0.5 * tanh(x2 * x3) - 0.7))
    constants: {tau: 1}
    signal: (tau + 0.5 * x2) * treated + x1 + 2 * cos(x1) + 0.5 * x2 * x3
    estimand: tau
  step_confounding:
    label: Steps
    n_inputs: 3
    variables:
      treated: bernoulli(expit(1.2 * (abs(x1) > 0.7) + 0.4 * x2 - 0.6))
    constants: {tau: 0.15}
    task: classification
    signal: 0.15 + tau * treated + 0.35 * (abs(x1) > 0.7) + 0.3 * expit(2 * x2 * x3)
    outcome: bernoulli(signal)
    estimand: tau

methods:
  tmle:
    label: TMLE, Super Learner
    function: subsemble.experiments.run.effects.estimate_effect
  parametric_aipw:
    label: AIPW, parametric
    function: subsemble.experiments.run.effects.estimate_effect
    settings: {method: aipw, outcome_model: [linear], propensity_model: [linear]}

experiments:
  treatment_effects:
    description: The coverage of 95% intervals for an average treatment effect, at 1,000 rows.
    datasets: [smooth_confounding, step_confounding]
    methods: [tmle, parametric_aipw]
    trials: 300
    trials_per_job: 50
