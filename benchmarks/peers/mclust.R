# Fits latent profiles to Germany's first plausible values. Prints the seconds, and the log-likelihood for k = 1 to 20.
suppressMessages(library(mclust))
students <- read.csv(commandArgs(TRUE)[1])
points <- students[students$country == "DEU", c("PV1MATH", "PV1READ", "PV1SCIE")]
set.seed(1)
seconds <- system.time(bic <- mclustBIC(points, G = 1:20, modelNames = "EEI", control = emControl(tol = 1e-10), verbose = FALSE))
cat(seconds[["elapsed"]], format((bic[, 1] + (4 * (1:20) + 2) * log(nrow(points))) / 2, nsmall = 4), "\n")
