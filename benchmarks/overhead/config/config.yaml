# What scheduling and start-up cost. Time `snakemake --directory benchmarks/overhead --cores 1 NAME`.
datasets:
  wave: {signal: 2 + sin(x1), estimand: 2}

methods:
  stack: {estimator: super_learner, settings: {learners: [linear, tree, forest], forest__n_estimators: 50}}
  line: {estimator: sklearn.linear_model.LinearRegression}
  constant: {estimator: sklearn.dummy.DummyRegressor}
  sample_mean: {function: sample_mean.estimate_mean}

experiments:
  twenty_blocks:
    datasets: [wave]
    methods: [stack, line]
    trials: 5
    sweep: {noise: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]}
  many_estimates: {datasets: [wave], methods: [sample_mean], trials: 10000}
  many_predictions: {datasets: [wave], methods: [constant], trials: 10000}
