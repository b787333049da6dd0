# Runs one analysis by country. Prints its seconds, 1 if BIFIEsurvey was used or else 0, and the mean standard error.
# Without BIFIEsurvey, the survey package fits the regression, and the other analyses print 0 seconds.
library(data.table)
students <- as.data.frame(fread(file.path(commandArgs(TRUE)[1], "students.csv")))
analysis <- commandArgs(TRUE)[2]
students$country <- as.integer(factor(students$country))
students$male <- as.integer(students$sex == "male")
for (books in 2:6) students[[paste0("books", books)]] <- as.integer(students$books == books)
predictors <- c("escs", "male", paste0("books", 2:6))
replicates <- as.matrix(students[paste0("W_FSTR", 1:80)])

if (requireNamespace("BIFIEsurvey", quietly = TRUE)) {
  suppressMessages(library(BIFIEsurvey))
  draws <- lapply(1:10, function(draw) cbind(
    students[c("country", "books", predictors)], math = students[[paste0("PV", draw, "MATH")]], science = students[[paste0("PV", draw, "SCIE")]]
  ))
  invisible(capture.output(data <- BIFIE.data(draws, wgt = students$weight, wgtrep = replicates, fayfac = 1 / 20)))
  seconds <- system.time(capture.output(standard_errors <- switch(analysis,
    means = BIFIE.univar(data, "math", group = c("country", "male"))$stat$M_SE,
    percentages = BIFIE.freq(data, "books", group = "country")$stat$perc_SE * 100,
    correlation = BIFIE.correl(data, c("math", "science"), group = "country")$stat.cor$cor_SE,
    regression = subset(BIFIE.linreg(data, formula = reformulate(predictors, "math"), group = "country")$stat, parameter == "b")$SE
  )))[["elapsed"]]
  cat(seconds, 1, format(mean(standard_errors), digits = 12), "\n")
} else if (analysis == "regression") {
  suppressMessages(library(survey))
  seconds <- system.time(standard_errors <- sapply(split(students, students$country), function(country) {
    design <- svrepdesign(data = country, weights = ~weight, repweights = "W_FSTR[0-9]+", type = "Fay", rho = 0.5, mse = TRUE, degf = 79)
    fits <- lapply(1:10, function(draw) svyglm(reformulate(predictors, paste0("PV", draw, "MATH")), design))
    sqrt(rowMeans(sapply(fits, SE)^2) + 1.1 * apply(sapply(fits, coef), 1, var))
  }))[["elapsed"]]
  cat(seconds, 0, format(mean(standard_errors), digits = 12), "\n")
} else {
  cat(0, 0, 0, "\n")
}
