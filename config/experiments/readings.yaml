# Alternative interpretations of the paper's text. To save time each forest has 100 trees, not Table 1's 500.
# The metalearners and both ways to count subsets come from the same fits of the learners.
methods:
  as_table1:
    label: As in Table 1
    <<: &reading {estimator: srt_paper, companions: [shared_intercept, nonnegative]}
    settings: {forest__n_estimators: 100}
  lambda_1se:
    label: lambda.1se
    <<: *reading
    settings:
      forest__n_estimators: 100
      learners:
        - linear
        - {name: lasso, estimator: subsemble.experiments.run.readings.OneStandardErrorLasso}
        - tree
        - forest
  forest_leaves_of_5:
    label: Forest leaves of 5 # randomForest's nodesize, as its help page describes it
    <<: *reading
    settings: {forest__n_estimators: 100, forest__min_leaf_size: 5}
  cforest_sizes:
    label: Sizes of cforest # mtry, minsplit and minbucket in R's package party
    <<: *reading
    settings:
      forest__n_estimators: 100
      forest__max_features: 5
      forest__min_split_size: 20
      forest__min_leaf_size: 7
  as_table1_oracle: {estimator: random_oracle, of: as_table1}
  lambda_1se_oracle: {estimator: random_oracle, of: lambda_1se}
  forest_leaves_of_5_oracle: {estimator: random_oracle, of: forest_leaves_of_5}
  cforest_sizes_oracle: {estimator: random_oracle, of: cforest_sizes}

experiments:
  readings:
    description: Readings of the paper's text, ranked by their distance from its 20 published figures.
    datasets: [synth1, synth2, yacht, diamond]
    methods:
      [as_table1, as_table1_oracle, lambda_1se, lambda_1se_oracle,
       forest_leaves_of_5, forest_leaves_of_5_oracle, cforest_sizes, cforest_sizes_oracle]
    trials: 10
    warm_up: false
    sweep:
      input_variance: [9, 81] # N(0, 9) with 9 as the variance, or as the standard deviation
    tables: [readings]
    figures: []
