/** @file Translates the codes in the views into the names and notes that the page displays. */

import { REPORT_DATA, findRow, selectRows } from "#report/data.js";
import { capitalize, replaceUnderscores } from "#report/format.js";

/** Return whether the name of `survey` contains the word "simulated". */
export function isSimulated(survey) {
  return /\bsimulated\b/.test(replaceUnderscores(survey));
}

const SURVEY_SUFFIX_LABELS = new Map(
  Object.entries({
    g4: "grade 4",
    g8: "grade 8",
    bridge: "bridge sample",
    psi: "problem solving and inquiry",
    numeracy: "Numeracy",
    prepirls: "prePIRLS",
    literacy: "Literacy",
    epirls: "ePIRLS",
    math: "mathematics",
  }),
);

/** Return the display name of `survey`: "TIMSS 2023, grade 8" for timss2023-g8. A user-defined name is unchanged. */
export function getSurveyName(survey) {
  const { study, year } = findRow("surveys", { survey });
  if (!study || !year) return survey;
  const suffixes = survey.split(year).slice(1).join(year).split(/[-_]/).filter(Boolean);
  return [`${study} ${year}`, ...suffixes.map((word) => SURVEY_SUFFIX_LABELS.get(word) ?? word)].join(", ");
}

/** The country names by "survey/country", cached by `getCountryName`. */
let countryNames;

/** Return the name that the code `country` has in `survey`. */
export function getCountryName(survey, country) {
  countryNames ??= new Map(selectRows("countries").map((row) => [`${row.survey}/${row.country}`, row.name]));
  return countryNames.get(`${survey}/${country}`);
}

/** Return copies of `rows` with their country's `name`, and with `isSelected` true for the selected country. */
export function addCountryNames(rows, { survey, country }) {
  return rows.map((row) => ({
    ...row,
    name: getCountryName(survey, row.country),
    isSelected: row.country === country,
  }));
}

export const MAIN_DOMAIN_NAMES = new Map([
  ["math", "mathematics"],
  ["reading", "reading"],
  ["science", "science"],
]);

/** Return the display name of `domain`: "mathematics (algebra)" for math_algebra. */
export function getDomainName(domain) {
  const [first, ...rest] = domain.split("_");
  if (!MAIN_DOMAIN_NAMES.has(first)) return replaceUnderscores(domain);
  return MAIN_DOMAIN_NAMES.get(first) + (rest.length ? ` (${rest.join(" ")})` : "");
}

/** Return the label of a background variable, or its name if it has no label. */
export function getVariableName(survey, variable) {
  return variable === "sex" ? "sex" : findRow("variables", { survey, variable })?.label || variable;
}

/** Return the title of a clustering method. */
export function getMethodName(method) {
  return REPORT_DATA.methodTitles[method];
}

/** Return whether a row of the table `levels` is an IEA benchmark. Only PISA's labels contain the word "level". */
export function isBenchmark({ label }) {
  return !label.includes("level");
}

/** Return the display name of a row of the table `levels`. */
export function getLevelName(row) {
  return isBenchmark(row) ? `${row.label.replace(/\w+$/, capitalize)} benchmark` : row.label;
}

/** Return the name of the level `row` with its cut score. The lowest of `levels` gets the cut of the next level. */
export function formatLevelWithCut(row, levels) {
  const cut =
    row.lower_cut === null
      ? `under ${levels.find((next) => next.level === row.level + 1).lower_cut}`
      : `from ${row.lower_cut}`;
  return `${capitalize(getLevelName(row))} (${cut})`;
}

/** Return the name and the cut score of a level, as the object of a sentence. */
export function formatLevelInSentence(row) {
  return `${isBenchmark(row) ? "the " : ""}${getLevelName(row)} (${row.lower_cut} points)`;
}

/** Descriptions based on the IEA's for PIRLS. That of the High benchmark follows Table 1 of Ünlü & Schurig (2015). */
export const READING_BENCHMARKS = new Map(
  Object.entries({
    low: "Students find a detail that the text states outright, where it is easy to spot.",
    intermediate: "They retrieve stated events and facts on their own, and draw simple conclusions from them.",
    high:
      "In a story, they pick out what matters from several places, explain how aims, deeds and feelings hang together and show where the text says so, and notice devices such as metaphor. " +
      "In a factual text, they find what they need in dense prose or a table, give reasons from it, combine words with pictures, and generalise.",
    advanced: "They interpret a complex text as a whole, back this up fully, and begin to judge the author's choices.",
  }),
);

const VARIANCE_METHOD_DESCRIPTIONS = {
  fay: "balanced repeated replication (Fay)",
  jackknife: "the jackknife",
  jackknife_full: "the jackknife",
  schools: "linearisation over schools",
  none: "treating the students as independent, which makes them too small if whole classes or schools were sampled",
};

/** Return the sentences of a method note that state the weighting and the variance method of `survey`. */
export function describeSampleDesign(survey) {
  const { is_weighted, variance_method } = findRow("surveys", { survey });
  const methods = new Set(variance_method.split(", ").map((method) => VARIANCE_METHOD_DESCRIPTIONS[method]));
  return (
    `${is_weighted ? "Weighted by the sampling weights" : "Unweighted: these data have no sampling weights"}. ` +
    `Standard errors are by ${[...methods].join(" or, by country, ")}.`
  );
}
