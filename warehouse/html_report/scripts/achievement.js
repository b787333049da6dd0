/** @file The section on means, ranks, trends, competency levels and level patterns. */

import { BLUE, interpolateColor } from "#report/colors.js";
import {
  createControls,
  createEmptyState,
  createEstimateColumns,
  createFigure,
  createGrid,
  createSubject,
  createTable,
  explainMissingResult,
} from "#report/components.js";
import { findRow, getDistinctValues, selectRows } from "#report/data.js";
import { capitalize, formatEstimate, formatPValue } from "#report/format.js";
import {
  MAIN_DOMAIN_NAMES,
  READING_BENCHMARKS,
  addCountryNames,
  describeSampleDesign,
  formatLevelInSentence,
  formatLevelWithCut,
  getDomainName,
  getLevelName,
  getSurveyName,
  isBenchmark,
} from "#report/labels.js";
import { createLineChart } from "#report/line_charts.js";
import { MAX_ROWS_PER_COLUMN, createIntervalChart, createStackedBarChart } from "#report/row_charts.js";
import { createSelector } from "#report/url_state.js";

/** The index of PISA's level 2 and of the IEA's Low benchmark. */
export const BASELINE_LEVEL = 2;

const PLAUSIBLE_VALUES_NOTE =
  "Computed on each plausible value and averaged; the standard errors include their spread.";

/**
 * Return the selector of the scaling. Scalings that include the country come first, and among them the official one.
 */
export function createScalingSelector({ survey, domain, country }) {
  const means = selectRows("means", { survey, domain });
  const getPriority = (scaling) =>
    2 * means.some((row) => row.scaling === scaling && row.country === country) + (scaling === "official");
  const scalings = getDistinctValues(means, "scaling")
    .sort()
    .sort((a, b) => getPriority(b) - getPriority(a));
  return createSelector(
    "scaling",
    "Scale",
    scalings.map((scaling) => [scaling, scaling === "official" ? "The survey's own" : `The scaling ${scaling}`]),
  );
}

function getScaleAttributes({ domain, scaling }) {
  return { Domain: getDomainName(domain), Scale: scaling !== "official" && `the scaling ${scaling}` };
}

/** Return the subject of a figure that depends on the selected domain and scaling, with further `attributes`. */
export function createScaleSubject(selection, attributes = {}) {
  return createSubject(
    selection,
    { ...getScaleAttributes(selection), ...attributes },
    selection.scaling !== "official" && selection.scaling,
  );
}

/** Return the method note of a figure that is computed from plausible values. */
export function describeScaleMethod({ survey, scaling }) {
  return `${describeSampleDesign(survey)} ${PLAUSIBLE_VALUES_NOTE}${scaling === "official" ? "" : " The scale is not the survey's own."}`;
}

/** Return the components of the section "Achievement". */
export function buildAchievementSection(selection) {
  const { survey, domain, scaling, name } = selection;
  if (!scaling) {
    return [
      explainMissingResult(
        survey,
        "achievement",
        `There are no means for ${getDomainName(domain)}. They need the survey's plausible values, or a scaling of its items in the settings.`,
      ),
    ];
  }
  const means = addCountryNames(selectRows("means", { survey, domain, scaling }), selection);
  const rankedRows = means.filter((row) => row.rank !== null);
  const cycles = getCycles(selection);
  const levels = scaling === "official" ? selectRows("levels", { survey, domain }) : [];
  const missingMeanMessage =
    `${name} has no mean in ${getDomainName(domain)} on this scale: ` +
    (scaling === "official"
      ? "the files have plausible values for too few of its students, or none."
      : `the scaling ${scaling} leaves it out, or has too few of its students.`);
  return [
    createControls(createScalingSelector(selection)),
    ...(means.some((row) => row.isSelected) ? [] : [createEmptyState(missingMeanMessage)]),
    createGrid(
      buildMeansFigure(selection, means),
      ...(rankedRows.length > 2 ? [buildRanksFigure(selection, rankedRows)] : []),
      ...(levels.length ? [buildLevelsFigure(selection, means, levels)] : []),
      ...(cycles.length > 1 ? [buildTrendFigure(selection, cycles)] : []),
      ...buildPatternFigures(selection),
    ),
    ...(levels.length
      ? []
      : [
          createEmptyState(
            "There are no competency levels here. They are defined on the survey's own plausible values, in the domains that have cut scores.",
          ),
        ]),
  ];
}

function buildMeansFigure(selection, means) {
  const { survey, domain, scaling } = selection;
  const average = findRow("averages", { survey, domain, scaling });
  return createFigure({
    id: "means",
    title: `Mean score in ${getDomainName(domain)}`,
    subject: createScaleSubject(selection),
    description:
      "A dot is a country's mean, and its bar the 95% interval. Standard errors are in parentheses." +
      (average
        ? ` The line is the average of ${means.length > average.n_countries ? "the" : "these"} ${average.n_countries} countries, ${formatEstimate(average)}.`
        : "") +
      (means.some((row) => row.rank === null) ? " Benchmarking participants are in neither average nor ranks." : ""),
    method: describeScaleMethod(selection),
    isWide: means.length > MAX_ROWS_PER_COLUMN,
    chart: createIntervalChart(means, { title: "Score", reference: average?.estimate }),
    table: createTable(means, {
      Country: (row) => row.name,
      ...createEstimateColumns("Mean"),
      "Standard deviation": (row) => row.sd,
      "10th percentile": (row) => row.p10,
      "90th percentile": (row) => row.p90,
      Students: (row) => row.n,
    }),
  });
}

function buildRanksFigure(selection, rankedRows) {
  const formatRank = (row) => `${row.rank} [${row.highest_rank}–${row.lowest_rank}]`;
  return createFigure({
    id: "ranks",
    title: `Rank among ${rankedRows.length} countries`,
    subject: createScaleSubject(selection),
    description:
      "A dot is the rank of the country's mean among those shown. Its bar, and the brackets, span the countries from which it does not differ significantly.",
    method: `Each pair of countries is tested at 0.05, unadjusted. ${describeScaleMethod(selection)}`,
    isWide: rankedRows.length > MAX_ROWS_PER_COLUMN,
    chart: createIntervalChart(
      rankedRows.map((row) => ({
        ...row,
        valueLabel: formatRank(row),
        estimate: row.rank,
        low: row.highest_rank,
        high: row.lowest_rank,
      })),
      { title: "Rank", isInteger: true },
    ),
    table: createTable(rankedRows, {
      Country: (row) => row.name,
      Rank: (row) => row.rank,
      "Highest rank": (row) => row.highest_rank,
      "Lowest rank": (row) => row.lowest_rank,
    }),
  });
}

/**
 * Return the country's mean in each cycle of the selected study and grade, by year. Each cycle but the selected one has
 * `change`, the row of `trends` that compares it with the selected cycle.
 */
export function getCycles({ survey, domain, country, scaling }) {
  if (scaling !== "official") return [];
  const createCycle = (filter, change) => ({
    ...findRow("means", { ...filter, domain, scaling }),
    year: findRow("surveys", { survey: filter.survey }).year,
    change,
  });
  return [
    ...selectRows("trends", { survey, country, domain }).map((row) =>
      createCycle({ survey: row.from_survey, country: row.from_country }, row),
    ),
    createCycle({ survey, country }),
    ...selectRows("trends", { from_survey: survey, from_country: country, domain }).map((row) =>
      createCycle({ survey: row.survey, country: row.country }, row),
    ),
  ].sort((a, b) => a.year - b.year);
}

function buildTrendFigure(selection, cycles) {
  const { year, study } = findRow("surveys", { survey: selection.survey });
  const points = cycles.map((row) => ({
    ...row,
    value: row.estimate,
    valueLabel: `${row.estimate}${row.change?.is_significant ? "*" : ""}`,
    hasRing: !row.change,
  }));
  const isUntested = cycles.some(({ change }) => change?.se === null);
  return createFigure({
    id: "trend",
    title: `Trend of the mean in ${getDomainName(selection.domain)}`,
    subject: createScaleSubject(selection, { Country: selection.name }),
    description:
      `A dot is a cycle's mean, and its bar the 95% interval. A star marks a significant difference from ${year}, which is ringed (p < 0.05).` +
      (isUntested ? " Where the link error between two cycles is not known, there is no test." : ""),
    method: `${describeScaleMethod(selection)}${study === "PISA" ? " The tests allow for the link error; the bars do not." : ""}`,
    chart: createLineChart(
      cycles.map((row) => ({ name: `${row.year}`, position: row.year })),
      [{ color: BLUE, points }],
      { title: "Score", intervalStyle: "whisker" },
    ),
    table: createTable(cycles, {
      Cycle: (row) => getSurveyName(row.survey),
      ...createEstimateColumns("Mean"),
      [`Later less earlier, with ${year}`]: ({ change }) => change?.estimate,
      "Its standard error": ({ change }) => change?.se,
      "Link error": ({ change }) => change?.link_error,
      p: ({ change }) => formatPValue(change?.p_value),
    }),
  });
}

function buildLevelsFigure(selection, means, levels) {
  const byCountry = Map.groupBy(levels, (row) => row.country);
  const countries = means.filter((row) => byCountry.has(row.country));
  const [steps] = byCountry.values();
  const findBaseline = (rows) => rows.find((row) => row.level === BASELINE_LEVEL);
  const upperLevelCount = steps.at(-1).level - BASELINE_LEVEL;
  const getLevelColor = ({ level }) =>
    level < BASELINE_LEVEL
      ? ["#a63603", "#f5a35c"][level]
      : interpolateColor("#d3e5f3", "#08306b", (level - BASELINE_LEVEL) / upperLevelCount);
  const isReading = isBenchmark(steps[0]) && selection.domain.startsWith("reading");
  return createFigure({
    id: "levels",
    title: `Competency levels in ${getDomainName(selection.domain)}`,
    subject: createScaleSubject(selection),
    description: `Each bar divides a country's students by the highest level that they reach. Beside it is the percentage below ${formatLevelInSentence(findBaseline(steps))}, with its standard error.`,
    glossary: steps
      .filter(({ label }) => isReading && READING_BENCHMARKS.has(label))
      .map((row) => `${formatLevelWithCut(row, steps)}: ${READING_BENCHMARKS.get(row.label)}`),
    method: describeScaleMethod(selection),
    isWide: countries.length > MAX_ROWS_PER_COLUMN,
    chart: createStackedBarChart(
      countries.map((row) => {
        const [shares, { below, at_or_above_se }] = [
          byCountry.get(row.country),
          findBaseline(byCountry.get(row.country)),
        ];
        return { ...row, shares: shares.map((share) => share.estimate), valueLabel: `${below} (${at_or_above_se})` };
      }),
      steps.map((row) => [formatLevelWithCut(row, steps), getLevelColor(row)]),
      "Percent of students",
    ),
    table: createTable(
      countries.flatMap(({ country, name }) => byCountry.get(country).map((row) => ({ ...row, name }))),
      {
        Country: (row) => row.name,
        Level: (row) => formatLevelWithCut(row, steps),
        ...createEstimateColumns("Percent"),
        "Percent below it": (row) => row.below,
        "Percent at or above": (row) => row.above,
        "Standard error of those": (row) => row.at_or_above_se,
      },
    ),
  });
}

/** Return the figures of the most frequent level patterns and uneven patterns, omitting a figure that has no rows. */
function buildPatternFigures(selection) {
  const { survey, country, name } = selection;
  const patterns = selectRows("patterns", { survey, country });
  const labels = new Map(selectRows("levels", { survey, country }).map((row) => [row.level, row]));
  const namedRows = patterns.map((row) => ({
    ...row,
    name: capitalize(
      [...MAIN_DOMAIN_NAMES]
        .filter(([domain]) => row[`${domain}_level`] !== null)
        .map(([domain, domainName]) => `${domainName} ${labels.get(row[`${domain}_level`]).label}`)
        .join(", "),
    ),
  }));
  const buildPatternFigure = (id, title, description, rows) =>
    rows.length
      ? [
          createFigure({
            id,
            title,
            subject: createSubject(selection, { Country: name }),
            description: `${description} Bars are 95% intervals, and standard errors are in parentheses. Patterns of fewer than 30 students or 5 schools are left out.`,
            method: `${describeSampleDesign(survey)} ${PLAUSIBLE_VALUES_NOTE}`,
            chart: createIntervalChart(rows, { title: "Percent of students", lowerBound: 0, reference: 0 }),
            table: createTable(rows, {
              Pattern: (row) => row.name,
              ...createEstimateColumns("Percent"),
              Students: (row) => row.n,
            }),
          }),
        ]
      : [];
  if (!namedRows.length) return [];
  const unevenDescription =
    `${findRow("uneven", { survey, country }).percent}% of all students have an uneven pattern: ` +
    `high in one domain (${getLevelName(labels.get(4))} or above) and low in the others (${getLevelName(labels.get(2))} or below), or the reverse.`;
  return [
    ...buildPatternFigure(
      "patterns",
      "The most frequent level patterns",
      `A pattern is a student's level in each main domain. ${unevenDescription}`,
      namedRows.slice(0, 12),
    ),
    ...buildPatternFigure(
      "uneven",
      "The most frequent uneven patterns",
      unevenDescription,
      namedRows.filter((row) => row.is_uneven),
    ),
  ];
}
