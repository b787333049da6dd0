# A complete dexter analysis of a new categorization, from the CSV files to each country's excess percentages.
if (!requireNamespace("dexter", quietly = TRUE)) quit()
library(data.table)
directory <- commandArgs(TRUE)[1]
items <- fread(file.path(directory, "items.csv"))[domain == "math"][, is_hard := as.character(difficulty > 0)]
wide_responses <- fread(file.path(directory, "responses.csv"))[, person_id := as.character(.I)]
long_responses <- suppressWarnings(melt(
  wide_responses, id.vars = "person_id", measure.vars = items$item_id, variable.name = "item_id", value.name = "item_score",
  na.rm = TRUE, variable.factor = FALSE
))[item_score != 8]
long_responses[, booklet_id := paste(item_id, collapse = " "), by = person_id][, booklet_id := as.character(.GRP), by = booklet_id]
parameters <- rbind(
  items[, .(item_id, item_score = 1L, beta = difficulty + fcoalesce(step_1, 0))],
  items[max_score == 2, .(item_id, item_score = 2L, beta = difficulty + step_2)]
)
responses <- as.data.frame(merge(long_responses, items[, .(item_id, is_hard)], by = "item_id")[order(booklet_id, person_id, item_id)])
profiles <- as.data.table(dexter::profiles(responses, as.data.frame(parameters), "is_hard"))
print(merge(profiles, wide_responses[, .(person_id, country, weight)])[
  , .(percent_plus = 100 * weighted.mean(domain_score > expected_domain_score, weight)), by = .(country, is_hard)
])
