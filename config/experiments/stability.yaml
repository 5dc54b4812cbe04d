experiments:
  stability:
    description: Table 1 over 20 seeds, under both metalearners.
    datasets: [synth1, synth2, yacht, diamond]
    methods: [srt, random_oracle]
    trials: 10
    warm_up: false
    sweep:
      # Each seed takes about a CPU minute. If you add seeds, only the new ones run.
      seed: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
    tables: [stability]
    figures: [stability]
