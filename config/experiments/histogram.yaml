datasets:
  steps:
    label: Histogram
    signal: where(x1 < 0.25, 0, where(x1 < 0.5, 6, where(x1 < 0.75, 2, 9)))
    n_inputs: 1
    inputs: uniform
    noise: 1

methods:
  srt_of_means:
    label: SRT of means
    estimator: srt_paper
    settings: {learners: [mean]}
  oracle_of_means:
    label: Random oracle of means
    estimator: random_oracle
    of: srt_of_means

experiments:
  histogram:
    description: >
      The example of section 5.1: on a histogram, with the mean as the only learner, SRT finds
      the bins and random subsets cannot. Beside it, the curves that SRT fits to Synth 1 and 2.
    datasets: [steps, synth1, synth2]
    methods: [srt_of_means, oracle_of_means, srt]
    trials: 3
    warm_up: false
    figures: [curves]
