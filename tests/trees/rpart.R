# Writes what rpart makes of simulated samples. Usage: Rscript rpart.R N_SAMPLES OUT.json
# rpart.json is from `Rscript rpart.R 16 rpart.json`, with rpart 4.1.27.
library(rpart)
arguments <- commandArgs(trailingOnly = TRUE)

# The rows come from formulas that test_rpart.py repeats, so that only results need storing.
scatter <- function(n, k) ((1:n)^2 * (7919 + 104729 * k) + 31 * k * (1:n)) %% 10007 / 10007

one_sample <- function(k) {
  n <- 100 + 37 * (k %% 11)
  u <- sapply(1:6, function(j) scatter(n, 6 * k + j))
  rows <- data.frame(a = u[, 1], b = u[, 2], c = floor(8 * u[, 3]), d = factor(floor(5 * u[, 4])))
  rows$y <- sin((3 + k %% 7) * rows$a) + 3 * (rows$b - 0.5) * (rows$c > 3) +
    (k %% 2) * (rows$d %in% c(1, 3)) + (0.5 + k %% 3) * u[, 5]
  weight <- if (k %% 4 == 0) 0.5 + u[, 6] else rep(1, n)
  grow <- function(...) rpart(y ~ ., rows, weight, xval = 0, maxsurrogate = 0, ...)
  sub_trees <- grow(minsplit = 60, minbucket = 20)$cptable
  learner <- grow()$cptable
  sprintf(
    '{"counts": [%s], "risks": [%s], "learner_risk": %.9f}',
    toString(sub_trees[, "nsplit"] + 1),
    toString(sprintf("%.9f", sub_trees[, "rel error"])),
    learner[nrow(learner), "rel error"]
  )
}

records <- sapply(seq_len(as.integer(arguments[1])), one_sample)
writeLines(c("[", paste(records, collapse = ",\n"), "]"), arguments[2])
