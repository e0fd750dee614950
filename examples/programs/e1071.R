# R's e1071 (LIBSVM) as a program for `qpsvm grade --program "Rscript e1071.R"`.
# It handles the models svc, svr and one-class, at the package's default tolerance.

problem <- jsonlite::fromJSON(file("stdin"))
reply <- function(...) cat(jsonlite::toJSON(list(...), auto_unbox = TRUE, digits = I(17)))

types <- list(svc = "C-classification", svr = "eps-regression", "one-class" = "one-classification")
kernels <- list(linear = "linear", poly = "polynomial", rbf = "radial", sigmoid = "sigmoid")
if (is.null(types[[problem$model]]) || !problem$intercept) {
  reply(skip = "e1071 does not have this model.")
  quit()
}

settings <- list(
  x = problem$X,
  y = switch(problem$model, svc = factor(problem$y), svr = problem$y),
  type = types[[problem$model]],
  kernel = kernels[[problem$kernel$name]],
  cost = min(problem[["C"]], 1e10), # it has no hard margin, so C = null becomes a large C
  scale = FALSE, # by default it would solve the problem of standardised features
  fitted = FALSE
)
settings <- c(settings, problem$kernel[-1], problem[names(problem) %in% c("epsilon", "nu")])

svm <- e1071::svm # loads the package before the clock starts
began <- Sys.time()
fit <- do.call(svm, settings)
seconds <- as.numeric(Sys.time() - began, units = "secs")

# f is positive for the class that LIBSVM met first, rho is -b, and R counts rows from 1.
side <- if (problem$model == "svc") problem$y[1] else 1
reply(
  support = I(fit$index - 1), coef = I(side * c(fit$coefs)), b = -side * fit$rho, seconds = seconds
)
