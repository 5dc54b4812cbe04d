# Timings, each written to results/speed/NAME.csv. docs/benchmarks.md says what the peers need.

# `snakemake --cores all speed`. On large data, all methods use the same reduced number of trees.
one_machine:
  super_learner_300: {name: super_learner, n_rows: 300, n_trees: 500}
  super_learner_5000: {name: super_learner, n_rows: 5000, n_trees: 200}
  super_learner_100000: {name: super_learner, n_rows: 100000, n_trees: 10}
  same_learners_300: {name: same_learners, n_rows: 300, n_trees: 100}
  same_learners_5000: {name: same_learners, n_rows: 5000, n_trees: 50}
  same_learners_100000: {name: same_learners, n_rows: 100000, n_trees: 3}
  threads_5000: {name: threads, n_rows: 5000, n_trees: 500}
  threads_100000: {name: threads, n_rows: 100000, n_trees: 50}
  forest_40: {name: forest, n_rows: 40, n_trees: 500}
  forest_1000: {name: forest, n_rows: 1000, n_trees: 500}
  forest_20000: {name: forest, n_rows: 20000, n_trees: 50}
  forest_200000: {name: forest, n_rows: 200000, n_trees: 10}
  growth_10000: {name: growth, n_rows: 10000, n_trees: 50}
  growth_100000: {name: growth, n_rows: 100000, n_trees: 50}
  growth_1000000: {name: growth, n_rows: 1000000, n_trees: 50}

# `snakemake --cores all shapes`
shapes:
  shape_tiny:
    shape: {rows: 50, columns: 3}
    methods: &all
      [linear, ridge, lasso, tree, forest, boosting, mlp, knn, gp,
       SuperLearner, Subsemble, SupervisedSubsemble, SRT]
  shape_one_column: {shape: {rows: 5000, columns: 1}, methods: *all}
  shape_wide: {shape: {rows: 1000, columns: 2000}, methods: *all}
  shape_levels: {shape: {rows: 20000, columns: 4, levels: 5000}, methods: *all}
  shape_classes: {shape: {rows: 5000, columns: 16, classes: 26}, methods: *all}
  shape_ties: {shape: {rows: 10000, columns: 6, values: 3}, methods: *all}
  shape_long: {shape: {rows: 1000000, columns: 10}, methods: [linear, ridge, lasso, tree]}

# `snakemake --cores all cluster_speed`. Workers have one thread and 2 GB unless set here.
cluster:
  dask_100000: {tool: dask, rows: 100000}
  dask_100000_one_worker: {tool: dask, rows: 100000, workers: 1}
  dask_1000000: {tool: dask, rows: 1000000}
  dask_1000000_one_worker: {tool: dask, rows: 1000000, workers: 1}
  h2o_1000000: {tool: h2o, rows: 1000000}
  beyond_memory: {tool: dask, rows: 10000000, inputs: 75, worker_gb: 1, learners: [linear, mean]}
  beyond_memory_default: {tool: dask, rows: 10000000, inputs: 75, worker_gb: 1}
