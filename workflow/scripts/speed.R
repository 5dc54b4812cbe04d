# The R peers of the speed benchmarks. Prints the seconds of the fit and the test MSE.
# Usage: Rscript speed.R super_learner|ranger TRAIN.csv TEST.csv TREES
suppressMessages({library(SuperLearner); library(ranger); library(glmnet); library(rpart)})
args <- commandArgs(trailingOnly = TRUE)
train <- read.csv(args[2])
test <- read.csv(args[3])
trees <- as.integer(args[4])
X <- train[names(train) != "y"]
new_X <- test[names(X)]
mtry <- max(1, ncol(X) %/% 3)
set.seed(0)

SL.forest <- function(...) SL.ranger(..., num.trees = trees, mtry = mtry, num.threads = 1)
SL.tree <- function(...) SL.rpart(..., xval = 0)

fit <- switch(args[1],
  ranger = function() ranger(x = X, y = train$y, num.trees = trees, mtry = mtry, num.threads = 1, verbose = FALSE),
  super_learner = function() SuperLearner(
    train$y, X, newX = X[1:2, ], SL.library = c("SL.lm", "SL.glmnet", "SL.tree", "SL.forest"), cvControl = list(V = 5)
  )
)
seconds <- Inf
first_start <- Sys.time()
repeat {  # the best of the runs that start within a second
  start <- Sys.time()
  model <- fit()
  seconds <- min(seconds, difftime(Sys.time(), start, units = "secs"))
  if (difftime(Sys.time(), first_start, units = "secs") > 1) break
}
predicted <- if (args[1] == "ranger") predict(model, new_X, num.threads = 1)$predictions else predict(model, new_X)$pred
cat("\n", seconds, mean((test$y - predicted)^2), "\n")
