methods:
  # The first four differ only in how they make subsets and combine their fits.
  tree_subsets:
    label: SRT subsets
    estimator: srt_paper
    settings: &paper_learners
      learners: [linear, lasso, tree, forest]
      metalearner: convex
      cv: 10
  kmeans_subsets:
    label: k-means subsets
    estimator: supervised_subsemble
    settings: {<<: *paper_learners, partitioner: kmeans, n_subsets: 4}
  random_subsets:
    label: Random subsets
    estimator: subsemble
    settings: {<<: *paper_learners, n_subsets: 4}
  averaging:
    label: Simple averaging
    estimator: subsemble
    settings: {<<: *paper_learners, n_subsets: 4, metalearner: average}
  bagging:
    label: Bagging
    estimator: sklearn.ensemble.Bagging* # of full-grown trees
    settings: {n_estimators: 50}
  avgm:
    label: AVGM
    estimator: average_mixture
    settings: {n_subsets: 4}
  bavgm:
    label: BAVGM
    estimator: average_mixture
    settings: {n_subsets: 4, resample_share: 0.5}

experiments:
  partitions:
    description: SRT, k-means and random subsets against bagging, averaging, AVGM and BAVGM.
    datasets: [synth1, synth2, yacht, diamond]
    methods: [tree_subsets, kmeans_subsets, random_subsets, averaging, bagging, avgm, bavgm]
    trials: 10
