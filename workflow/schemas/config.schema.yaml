$schema: https://json-schema.org/draft/2020-12/schema
description: config/README.md explains every key.
type: object
additionalProperties: false
required: [experiments]
properties:
  default: {$ref: "#/$defs/names"}
  seed: {$ref: "#/$defs/seed"}
  download: {type: boolean}
  shipped: {type: array, items: {$ref: "#/$defs/name"}}
  figure_defaults: {$ref: "#/$defs/figure_defaults"}
  reference: {$ref: "#/$defs/names"}
  datasets:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties: {$ref: "#/$defs/dataset"}
  methods:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties: {$ref: "#/$defs/method"}
  experiments:
    type: object
    propertyNames:
      $ref: "#/$defs/name"
      not:
        description: is reserved for a rule or a directory
        enum: [all, dataset, fit, score, trials, figures, no_failures, reference,
               update_reference, check_reference, speed, shapes, cluster_speed, timing]
    additionalProperties: {$ref: "#/$defs/experiment"}

$defs:
  name: {type: string, pattern: "^[A-Za-z][A-Za-z0-9_]*$"}
  names: {type: array, items: {$ref: "#/$defs/name"}, minItems: 1, uniqueItems: true}
  seed: {type: integer, minimum: 0}
  count: {type: integer, minimum: 1}
  limit: {type: [integer, "null"], minimum: 1}
  url: {type: string, pattern: "^https?://"}
  metalearner: {enum: [auto, convex, log_odds, nnls, nonnegative, ols, best, average, auc]}
  companion: {enum: [auto, convex, log_odds, nnls, nonnegative, ols, best, average, auc, shared_intercept]}
  formula: {type: [string, number]}
  texts: {type: array, items: {type: string}}
  import_path: {type: string, pattern: "^\\w+(\\.\\w+)+$"}
  openml_ids:
    type: [integer, object]
    minimum: 1
    minProperties: 1
    propertyNames: {type: string}
    additionalProperties: {$ref: "#/$defs/count"}

  dataset:
    type: object
    additionalProperties: false
    properties:
      label: {type: string}
      seed: {$ref: "#/$defs/seed"}
      task: {enum: [regression, classification]}
      groups: {type: string}
      weights: {type: string}
      event: {type: string}
      # Simulations
      signal: {$ref: "#/$defs/formula"}
      outcome: {$ref: "#/$defs/formula"}
      variables:
        type: object
        propertyNames: {$ref: "#/$defs/name"}
        additionalProperties: {$ref: "#/$defs/formula"}
      constants: {type: object, propertyNames: {$ref: "#/$defs/name"}}
      estimand: {$ref: "#/$defs/formula"}
      null_value: {type: number}
      hidden: {$ref: "#/$defs/texts"}
      function: {$ref: "#/$defs/import_path"}
      n_inputs: {type: integer, minimum: 0, maximum: 10000}
      inputs: {enum: [normal, uniform]}
      input_variance: {type: number, exclusiveMinimum: 0}
      noise: {type: number, minimum: 0}
      n_train: {type: integer, minimum: 2}
      n_test: {$ref: "#/$defs/count"}
      # Tables
      builtin: {enum: [yacht, diamond]}
      publisher: {$ref: "#/$defs/url"}
      digest: {type: string, pattern: "^[0-9a-f]{64}$"}
      file: {type: string}
      folder: {type: string}
      url: {$ref: "#/$defs/url"}
      rdataset: {type: string, pattern: "^[^/]+/[^/]+$"}
      openml: {$ref: "#/$defs/openml_ids"}
      openml_task: {$ref: "#/$defs/openml_ids"}
      files: {type: array, items: {type: string, pattern: "^[^/]"}, minItems: 1}
      target: {type: [string, integer]}
      time: {type: string}
      test: {type: string}
      event_value: {type: [string, number, boolean]}
      keep: {if: {const: all}, else: {$ref: "#/$defs/texts"}}
      split_copies: {type: boolean}
      drop: {$ref: "#/$defs/texts"}
      missing: {type: array, items: {type: [string, number]}}
      text: {$ref: "#/$defs/texts"}
      number: {$ref: "#/$defs/texts"}
      first_year: {type: integer}
      separator: {type: string, minLength: 1, maxLength: 1}
      decimal: {enum: [".", ","]}
      date_order: {enum: [dmy, mdy]}
      header: {type: integer, minimum: 0}
      encoding: {type: string}
      sheet: {type: string}
      folds: {type: integer, minimum: 2}
      max_train: {type: [integer, "null"], minimum: 2}
      max_test: {$ref: "#/$defs/limit"}
    allOf:
      - description: >-
          needs exactly one of
          signal, function, builtin, file, folder, url, rdataset, openml and openml_task
        oneOf:
          - required: [signal]
          - required: [function]
          - required: [builtin]
          - required: [file]
          - required: [folder]
          - required: [url]
          - required: [rdataset]
          - required: [openml]
          - required: [openml_task]
      - if: {required: [signal]}
        then:
          propertyNames:
            description: is not a setting of a simulation
            enum: [label, seed, task, groups, weights, event, constants, hidden, n_train, n_test,
                   estimand, null_value, signal, outcome, variables, n_inputs, inputs, input_variance, noise]
      - if: {required: [function]}
        then:
          propertyNames:
            description: is not a setting of a simulation from a function
            enum: [label, seed, task, groups, weights, event, constants, hidden, n_train, n_test,
                   estimand, null_value, function]
      - if: {anyOf: [required: [signal], required: [function]]}
        else:
          propertyNames:
            not:
              description: is a setting of simulations only
              enum: [constants, hidden, n_train, n_test, estimand, null_value,
                     outcome, variables, n_inputs, inputs, input_variance, noise]
      - if: {required: [builtin]}
        then:
          propertyNames:
            description: is not a setting of a built-in data set
            enum: [label, seed, builtin, publisher, digest, target, folds, max_train, max_test]
      - if: {anyOf: [required: [rdataset], required: [openml], required: [openml_task]]}
        then:
          propertyNames:
            not:
              description: is a setting for reading files only
              enum: [missing, text, number, separator, decimal, date_order, first_year,
                     header, encoding, sheet]
      - if: {required: [openml_task]}
        then:
          propertyNames:
            not: {description: comes from the task, const: test}
    dependentRequired:
      builtin: [publisher, digest]
      publisher: [builtin]
      digest: [builtin]
      files: [folder]
      event_value: [event]

  method:
    type: object
    additionalProperties: false
    properties:
      label: {type: string}
      color: {type: string}
      marker: {type: string}
      linestyle: {enum: ["-", "--", "-.", ":", solid, dashed, dashdot, dotted]}
      estimator: {type: string}
      function: {$ref: "#/$defs/import_path"}
      settings: {type: object, propertyNames: {type: string}}
      companions: {type: array, items: {$ref: "#/$defs/companion"}, uniqueItems: true}
      of: {$ref: "#/$defs/name"}
      python: {type: string}
    allOf:
      - description: needs exactly one of estimator and function
        oneOf: [required: [estimator], required: [function]]
      - if: {required: [estimator], properties: {estimator: {const: random_oracle}}}
        then:
          required: [of]
          propertyNames:
            description: comes from the method that `of` names
            enum: [label, color, marker, linestyle, estimator, of]
        else:
          propertyNames:
            not: {description: is a key of random_oracle only, const: of}
      - if:
          required: [estimator]
          properties:
            estimator: {enum: [super_learner, subsemble, supervised_subsemble, srt, srt_paper]}
        then:
          properties:
            settings: {$ref: "#/$defs/ensemble_settings"}
        else:
          propertyNames:
            not: {description: needs an estimator with a metalearner, const: companions}

  # Ranges only: the estimator itself validates the names.
  ensemble_settings:
    properties:
      learners: {type: [array, string, "null"], minItems: 1}
      metalearner:
        if: {type: object}
        else: {$ref: "#/$defs/metalearner"}
      cv: {type: [integer, object], minimum: 2}
      n_subsets: {$ref: "#/$defs/count"}
      learners_per_subset: {enum: [all, one]}
      min_leaf_size: {$ref: "#/$defs/limit"}
      min_split_size: {$ref: "#/$defs/limit"}
      cp: {type: [number, "null"], minimum: 0}
      max_depth: {type: [integer, "null"], minimum: 0}
      time_limit: {type: [number, "null"], exclusiveMinimum: 0}
    patternProperties:
      "__(n_estimators|min_leaf_size|min_split_size|n_neighbors|width|depth|epochs)$":
        $ref: "#/$defs/limit"
      "__n_folds$": {type: integer, minimum: 2}
      "__(cp|max_depth|weight_decay)$": {type: [number, "null"], minimum: 0}

  metric:
    type: [string, object]
    additionalProperties: false
    required: [metric]
    properties:
      metric: {type: string}
      name: {$ref: "#/$defs/name"}
      label: {type: string}
      settings: {type: object}
      better: {enum: [lower, higher]}
      nominal: {type: number}
      response: {enum: [probabilities, labels]}

  output_kind: {type: string, pattern: "^[A-Za-z]\\w*(\\.\\w+)*$"}
  inches: {type: number, minimum: 1, maximum: 50}
  figure_defaults:
    type: object
    additionalProperties: false
    properties:
      style: {type: string}
      width: {$ref: "#/$defs/inches"}
      height: {$ref: "#/$defs/inches"}

  table:
    type: [string, object]
    pattern: "^[A-Za-z]\\w*(\\.\\w+)*$"
    additionalProperties: false
    required: [table]
    properties:
      table: {$ref: "#/$defs/output_kind"}
      name: {$ref: "#/$defs/name"}
      settings: {type: object}
      select: {type: object}
      caption: {type: string}
      label: {type: string, pattern: "^[A-Za-z0-9:._-]+$"}

  figure:
    type: [string, object]
    pattern: "^[A-Za-z]\\w*(\\.\\w+)*$"
    additionalProperties: false
    required: [figure]
    properties:
      figure: {$ref: "#/$defs/output_kind"}
      name: {$ref: "#/$defs/name"}
      settings: {type: object}
      select: {type: object}
      caption: {type: string}
      style: {type: string}
      width: {$ref: "#/$defs/inches"}
      height: {$ref: "#/$defs/inches"}
      axes: {type: object}

  experiment:
    type: object
    additionalProperties: false
    required: [datasets, methods, trials]
    properties:
      description: {type: string}
      datasets: {$ref: "#/$defs/names"}
      methods: {$ref: "#/$defs/names"}
      trials: {$ref: "#/$defs/count"}
      seed: {$ref: "#/$defs/seed"}
      sweep:
        type: object
        propertyNames: {type: string}
        additionalProperties: {type: array, minItems: 1, uniqueItems: true}
      baseline: {$ref: "#/$defs/name"}
      metrics: {type: array, items: {$ref: "#/$defs/metric"}}
      compare_by: {type: string}
      interval_level: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
      keep_predictions: {type: boolean}
      peers: {type: array, items: {type: string}, minItems: 1, uniqueItems: true}
      peer_scores: {type: string}
      peer_columns: {type: object, additionalProperties: {type: string}}
      tables: {type: array, items: {$ref: "#/$defs/table"}, uniqueItems: true}
      figures: {type: array, items: {$ref: "#/$defs/figure"}, uniqueItems: true}
      figure_defaults: {$ref: "#/$defs/figure_defaults"}
      setting_labels: {type: object, additionalProperties: {type: string}}
      trials_per_job: {$ref: "#/$defs/count"}
      warm_up: {type: boolean}
      threads: {$ref: "#/$defs/count"}
      mem_mb: {$ref: "#/$defs/count"}
      minutes: {$ref: "#/$defs/count"}
