# Fits one dimension per domain and, if there are several, draws five plausible values. Prints the seconds and the deviance.
# Arguments: the directory of items.csv and germany.csv, the package (TAM or mirt), and the model (pcm or gpcm).
arguments <- commandArgs(TRUE)
items <- read.csv(file.path(arguments[1], "items.csv"))
scores <- read.csv(file.path(arguments[1], "germany.csv"))[items$item_id]
scores[scores == 8] <- NA
scores <- scores[rowSums(!is.na(scores)) > 0, colSums(!is.na(scores)) > 0]
loadings <- sapply(unique(items$domain), function(domain) 1 * (names(scores) %in% items$item_id[items$domain == domain]))
is_multidimensional <- ncol(loadings) > 1
suppressMessages(library(arguments[2], character.only = TRUE))
set.seed(1)

fit_with_tam <- function() {
  if (arguments[3] == "gpcm") return(tam.mml.2pl(scores, irtmodel = "GPCM", verbose = FALSE)$deviance)
  if (!is_multidimensional) return(tam.mml(scores, verbose = FALSE)$deviance)
  fit <- tam.mml(scores, Q = loadings, control = list(snodes = 2000), verbose = FALSE)
  tam.pv(fit, nplausible = 5, verbose = FALSE)
  fit$deviance
}

fit_with_mirt <- function() {
  type <- c(pcm = "Rasch", gpcm = "gpcm")[[arguments[3]]]
  if (!is_multidimensional) return(-2 * extract.mirt(mirt(scores, 1, type, verbose = FALSE), "logLik"))
  model <- mirt.model(loadings, COV = matrix(TRUE, ncol(loadings), ncol(loadings)))
  fit <- mirt(scores, model, type, method = "MHRM", verbose = FALSE)
  fscores(fit, plausible.draws = 5, QMC = TRUE)
  -2 * extract.mirt(fit, "logLik")
}

seconds <- system.time(deviance <- if (arguments[2] == "TAM") fit_with_tam() else fit_with_mirt())
cat("\n", seconds[["elapsed"]], format(deviance, nsmall = 2), "\n")
