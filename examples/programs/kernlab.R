# R's kernlab as a program for `qpsvm grade --program "Rscript kernlab.R"`.
# It gets the Gram matrix, and runs at its default tolerance.

problem <- jsonlite::fromJSON(file("stdin"))
reply <- function(...) cat(jsonlite::toJSON(list(...), auto_unbox = TRUE, digits = I(17)))

if (problem$model != "svc" || !problem$intercept) {
  reply(skip = "this adapter handles only the usual classifier.")
  quit()
}

K <- kernlab::as.kernelMatrix(problem$K + 0) # adding 0 turns integers into doubles
C <- min(problem$C, 1e10) # it has no hard margin, so C = null becomes a large C
began <- Sys.time()
fit <- kernlab::ksvm(K, factor(problem$y), type = "C-svc", C = C, fit = FALSE)
seconds <- as.numeric(Sys.time() - began, units = "secs")

# Its b is subtracted in f, and R counts rows from 1.
reply(
  support = I(kernlab::alphaindex(fit)[[1]] - 1),
  coef = I(kernlab::coef(fit)[[1]]),
  b = -kernlab::b(fit),
  seconds = seconds
)
