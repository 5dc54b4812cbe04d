# Table 1 of Sapp and van der Laan (2014). The other experiments are in experiments/, and any
# YAML file that you put there is read too. README.md explains every key.

default: [paper] # what `snakemake --cores all` builds
reference: [paper] # what `update_reference` and `check_reference` work on
seed: 2014
download: false # true fetches yacht and diamond from their publishers, not from the snapshots

datasets:
  synth1:
    label: Synth 1
    signal: sin(x1) + 2 * log(abs(x1)) + 3 * sqrt(abs(x1)) + sin(0.5 * pi * x1)
    n_inputs: 2
    input_variance: 9 # the paper's N(0, 9); 81 reads the 9 as a standard deviation
    noise: 1
    n_train: 1000
    n_test: 1000
  synth2:
    label: Synth 2
    signal: 2 + sin(x1)
    n_inputs: 2
    input_variance: 9
    noise: 1
    n_train: 1000
    n_test: 1000
  yacht:
    label: Yacht
    builtin: yacht
    publisher: https://archive.ics.uci.edu/static/public/243/yacht+hydrodynamics.zip
    digest: ec08588637fd93582116a1ead33f0c1e787dae755168073608e030e5282a3f4e
    folds: 10
  diamond:
    label: Diamond
    builtin: diamond
    publisher: http://jse.amstat.org/v9n2/4Cdata.txt
    digest: f382c081c6c5425b892a1e947005fdc03c33fb0151d653468265914f9de3d93f
    folds: 10

methods:
  srt:
    label: SRT
    estimator: srt_paper # with linear regression, the lasso, a tree and a forest as learners
    companions: [nonnegative] # scored too, from the same learner fits, as srt_nonnegative
    settings:
      metalearner: ols # equation 2
      cv: 10 # V
      # The partition (section 5.2)
      min_leaf_size: 20 # 2V
      min_split_size: 60 # 6V
      cp: 0.01
      max_depth: 30
      # The learners. The paper names no settings, so these are the defaults of R's packages.
      lasso__n_folds: 10
      tree__min_split_size: 20
      tree__min_leaf_size: 7
      tree__cp: 0.01
      tree__max_depth: 30
      forest__n_estimators: 500
      forest__max_features: null # a third of the inputs, rounded down, and at least 1
      forest__min_split_size: 6
      forest__min_leaf_size: 1
  random_oracle:
    label: Random oracle
    estimator: random_oracle
    of: srt # its learners, folds and metalearners, and M from its tree in the same trial

experiments:
  paper:
    description: Table 1, SRT Subsemble against the oracle-selected random Subsemble.
    datasets: [synth1, synth2, yacht, diamond]
    methods: [srt, random_oracle]
    trials: 10
    warm_up: false # the table has no timings
    tables: [table1, table1_nonnegative, published, summary]
    figures: [paired]
