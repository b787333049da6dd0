# Computes each country's mean with its standard error. A design per country is faster than svyby on one design.
# Prints the seconds for the means, excluding the construction of the designs, and the mean standard error.
suppressMessages(library(survey))
library(data.table)
designs <- lapply(split(fread(commandArgs(TRUE)[1]), by = "country"), function(country) svrepdesign(
  data = as.data.frame(country), weights = ~weight, repweights = "W_FSTR[0-9]+", type = "Fay", rho = 0.5, mse = TRUE, degf = 79
))
seconds <- system.time(standard_errors <- sapply(designs, function(design) {
  means <- svymean(~ PV1MATH + PV2MATH + PV3MATH + PV4MATH + PV5MATH, design)
  sqrt(mean(SE(means)^2) + 1.2 * var(coef(means)))
}))[["elapsed"]]
cat(seconds, format(mean(standard_errors), digits = 12), "\n")
