# Computes expected profiles for three categorizations from the parameters in items.csv.
# Prints the seconds, or 0 if dexter is not installed.
if (!requireNamespace("dexter", quietly = TRUE)) {
  cat(0, "\n")
  quit()
}
library(data.table)
directory <- commandArgs(TRUE)[1]
items <- fread(file.path(directory, "items.csv"))
long_responses <- melt(
  fread(file.path(directory, "responses.csv"))[, person_id := .I],
  id.vars = "person_id", measure.vars = items$item_id, variable.name = "item_id", value.name = "item_score",
  na.rm = TRUE, variable.factor = FALSE
)[item_score != 8][item_score == 9, item_score := 0L]
# Each distinct item set gets a booklet ID here, so that dexter's time excludes detecting them.
long_responses[, booklet_id := paste(item_id, collapse = " "), by = person_id][, booklet_id := as.character(.GRP), by = booklet_id]
parameters <- rbind(
  items[, .(item_id, item_score = 1L, beta = difficulty + fcoalesce(step_1, 0))],
  items[max_score == 2, .(item_id, item_score = 2L, beta = difficulty + step_2)]
)
responses <- as.data.frame(merge(long_responses, items[, .(item_id, format, content, competency)], by = "item_id")[order(booklet_id, person_id, item_id)])
seconds <- system.time(for (categorization in c("format", "content", "competency")) {
  dexter::profiles(responses, as.data.frame(parameters), categorization)
})[["elapsed"]]
cat(seconds, "\n")
