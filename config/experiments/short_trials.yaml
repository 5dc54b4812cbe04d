methods:
  small_super_learner:
    label: Super Learner
    estimator: super_learner
    settings: {learners: [linear, tree, forest]}

experiments:
  short_trials:
    description: 200 trials of under 0.1 s each, to measure what scheduling and start-up cost.
    datasets: [synth2]
    methods: [small_super_learner]
    trials: 100
    sweep:
      noise: [0.5, 1]
