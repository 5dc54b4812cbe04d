methods:
  srt_default:
    label: SRT, defaults
    estimator: srt

experiments:
  defaults:
    description: SRTRegressor() with no arguments, on the data sets and splits of Table 1.
    datasets: [synth1, synth2, yacht, diamond]
    methods: [srt_default]
    trials: 10
    tables: [against_published, summary]
