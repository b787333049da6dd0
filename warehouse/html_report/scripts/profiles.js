/**
 * @file The section on profile analysis of differential item functioning. A cell is a row of the table `ep`: the excess
 * percentage (EP) of one country in one item category.
 */

import { createCellChart } from "#report/cell_charts.js";
import { BLUE, ORANGE, VERMILION, interpolateColor } from "#report/colors.js";
import {
  createControls,
  createEmptyState,
  createEstimateColumns,
  createFigure,
  createGrid,
  createSubject,
  createTable,
  createText,
  explainMissingResult,
} from "#report/components.js";
import { findRow, getDistinctValues, selectRows } from "#report/data.js";
import {
  capitalize,
  formatBoolean,
  formatList,
  formatPValue,
  formatSigned,
  replaceUnderscores,
} from "#report/format.js";
import { addCountryNames, describeSampleDesign, getCountryName, getDomainName } from "#report/labels.js";
import { createMapChart } from "#report/map_chart.js";
import { createBarChart, createIntervalChart, createStackedBarChart } from "#report/row_charts.js";
import { createCodeKey } from "#report/text_layout.js";
import { createSelector } from "#report/url_state.js";

const EP_DEFINITION =
  "The excess percentage (EP) is by how many percentage points more students than expected did better on a kind of item than their total score predicts.";

const PROFILE_CITATION = "Profile analysis (Yıldırım, Yıldırım & Verhelst 2014).";

/** The population to which an EP is relative, by `parameter_source`. */
const REFERENCE_POPULATIONS = {
  supplied: "the students from whom the supplied item parameters were estimated",
  calibrated: "the countries in this report, from which the item parameters were estimated",
  mixed: "the supplied item parameters and, for the other items, the countries in this report",
};

function getCategoryName(row) {
  return `${replaceUnderscores(row.categorization)}: ${row.category}`;
}

function createDomainSubject(selection, attributes = {}, ...codes) {
  return createSubject(selection, { Domain: getDomainName(selection.domain), ...attributes }, ...codes);
}

function describeProfileMethod({ parameter_source }) {
  return `${PROFILE_CITATION} EP is relative to the other items, and to ${REFERENCE_POPULATIONS[parameter_source]}.`;
}

/** Return the components of the section "Item profiles". */
export function buildProfilesSection(selection) {
  const { survey, domain, country, name } = selection;
  const cells = addCountryNames(selectRows("ep", { survey, domain }), selection);
  const inclusion = selectRows("inclusion", { survey, domain });
  // The counts of a country with very few students are masked.
  const unmaskedRows = inclusion.filter((row) => row.n_included !== null);
  const inclusionComponents = unmaskedRows.length ? [createGrid(buildInclusionFigure(selection, unmaskedRows))] : [];
  if (!cells.length) {
    const cause = inclusion.length
      ? "They need an items table with a categorization such as format, and either item parameters or a second country."
      : "They are computed for the domains that the items belong to, from the students' responses.";
    return [
      explainMissingResult(
        survey,
        "profiles",
        `There are no excess percentages for ${getDomainName(domain)}. ${cause} The notes below may say more.`,
      ),
      ...inclusionComponents,
    ];
  }
  const isWeighted = findRow("surveys", { survey }).is_weighted;
  const estimateSelector = createSelector("estimate", "Show", [
    ["survey", isWeighted ? "Weighted, with standard errors" : "With standard errors"],
    ["paper", "Unweighted, as in the paper"],
  ]);
  const view =
    estimateSelector.value === "paper"
      ? createUnweightedView(selection, cells)
      : createDesignBasedView(selection, cells);
  const countryCells = cells.filter((row) => row.country === country);
  const points = addCountryNames(selectRows("map", { survey, domain }), selection);
  return [
    createText(
      `${EP_DEFINITION} It is relative to the other items of the test, and to ${REFERENCE_POPULATIONS[cells[0].parameter_source]}. It says nothing about overall achievement, and cannot show a bias that all items share.`,
      "callout",
    ),
    ...(countryCells.length
      ? buildCountryFigures(selection, countryCells)
      : [
          createEmptyState(
            `${name} has no excess percentages: too few of its students were included, or it alone took its items. The notes below say more.`,
          ),
        ]),
    createControls(estimateSelector),
    buildHeatMapFigure(selection, view),
    ...(getDistinctValues(cells, "country").length > 1 ? [buildRankingFigure(selection, view)] : []),
    points.length
      ? createGrid(...buildMapFigures(selection, points, cells[0]))
      : createEmptyState("A map of the countries needs four that have excess percentages."),
    ...inclusionComponents,
  ];
}

/**
 * Return the view of all countries that uses the sample design. Each of its cells has `value`, `rank` and `isMarked`.
 */
function createDesignBasedView(selection, cells) {
  return {
    cells: cells.map((row) => ({ ...row, value: row.estimate, isMarked: row.is_significant })),
    subject: createDomainSubject(selection),
    markerDescription: "a significant EP, allowing for the sample design and the number of tests",
    method: `${describeProfileMethod(cells[0])} ${describeSampleDesign(selection.survey)}`,
    columns: { ...createEstimateColumns("EP"), "Adjusted p": (row) => formatPValue(row.q_value) },
  };
}

/** Return the same structure as `createDesignBasedView`, with the paper's unweighted EPs and chi-square tests. */
function createUnweightedView(selection, cells) {
  return {
    cells: cells.map((row) => ({ ...row, value: row.ep_unweighted, isMarked: row.is_bold, rank: row.paper_rank })),
    subject: createDomainSubject(selection, { Estimate: "unweighted" }, "unweighted"),
    markerDescription: "a chi-square test with p < 0.01",
    method: `${describeProfileMethod(cells[0])} As in that paper, the figures ignore weights and schools, and the tests are unadjusted.`,
    columns: {
      EP: (row) => row.value,
      "Chi-square": (row) => row.chi_square,
      p: (row) => formatPValue(row.chi_square_p),
    },
  };
}

/** Return a column of a cell chart for each item category. `createCells` converts a category's rows to chart cells. */
function createCategoryColumns(cells, createCells) {
  return [...Map.groupBy(cells, getCategoryName).values()].map((rows) => ({
    group: capitalize(replaceUnderscores(rows[0].categorization)),
    name: rows[0].category,
    cells: createCells(rows),
  }));
}

/** Return the countries that occur in `rows`, sorted by name. */
function getCountriesByName({ survey, ...selection }, rows) {
  const codes = new Set(getDistinctValues(rows, "country"));
  return addCountryNames(
    selectRows("countries", { survey }).filter((row) => codes.has(row.country)),
    { survey, ...selection },
  );
}

function buildHeatMapFigure(selection, { cells, subject, markerDescription, method, columns }) {
  const countries = getCountriesByName(selection, cells);
  const limit = Math.max(5, ...cells.map((row) => Math.abs(row.value)));
  const createColoredCell = (row) =>
    row && {
      text: formatSigned(row.value) + (row.isMarked ? "*" : ""),
      bold: row.isMarked,
      fill: interpolateColor("#f7f7f7", row.value > 0 ? "#0b5394" : "#c55a11", Math.abs(row.value) / limit),
    };
  const byCountry = Map.groupBy(cells, (row) => row.country);
  return createFigure({
    id: "excess-percentages",
    title: "Excess percentages of all countries",
    subject,
    description: `Blue is relatively easy for the country, and orange relatively hard. A star marks ${markerDescription}.`,
    method: `${EP_DEFINITION} ${method}`,
    isWide: true,
    chart: createCellChart(
      countries,
      createCategoryColumns(cells, (rows) => {
        const rowsByCountry = new Map(rows.map((row) => [row.country, row]));
        return countries.map(({ country }) => createColoredCell(rowsByCountry.get(country)));
      }),
    ),
    table: createTable(
      countries.flatMap(({ country }) => byCountry.get(country)),
      {
        Country: (row) => row.name,
        Items: getCategoryName,
        ...columns,
        Significant: (row) => formatBoolean(row.isMarked),
        Students: (row) => row.n,
      },
    ),
  });
}

/** Return the countries ranked by EP in each category, as in Table 8 of Yıldırım, Yıldırım & Verhelst (2014). */
function buildRankingFigure(selection, { cells, subject, markerDescription, method, columns }) {
  const countries = getCountriesByName(selection, cells);
  const sortByRank = (rows) => rows.toSorted((a, b) => a.rank - b.rank);
  const isShort = countries.every(({ country }) => country.length <= 12);
  const getCountryCode = (country) =>
    isShort ? country : `#${1 + countries.findIndex((row) => row.country === country)}`;
  const chart = createCellChart(
    countries.map((_, index) => ({ name: `${index + 1}` })),
    createCategoryColumns(cells, (rows) =>
      sortByRank(rows).map((row) => ({
        text: `${getCountryCode(row.country)} (${row.value})`,
        bold: row.isMarked,
        fill: row.isSelected ? "#fbd9bd" : undefined,
      })),
    ),
  );
  return createFigure({
    id: "ranked",
    title: "Countries ranked by their excess percentage",
    subject,
    description: `Each column lists the countries with their EP, from the one that finds these items relatively easiest. Bold marks ${markerDescription}. Shading marks ${selection.name}.`,
    method: `${EP_DEFINITION} ${method}`,
    isWide: true,
    chart: (width) => [
      ...chart(width),
      ...createCodeKey(
        width,
        countries.map((row) => [getCountryCode(row.country), row.name]),
      ),
    ],
    table: createTable([...Map.groupBy(cells, getCategoryName).values()].flatMap(sortByRank), {
      Items: getCategoryName,
      Rank: (row) => row.rank,
      Country: (row) => row.name,
      ...columns,
    }),
  });
}

/** Return the category selector, and the figures of the selected country's EPs and item residuals. */
function buildCountryFigures(selection, cells) {
  const namedRows = cells.map((row) => ({ ...row, name: capitalize(getCategoryName(row)), isSelected: false }));
  const [largest] = cells.toSorted((a, b) => Math.abs(b.estimate) - Math.abs(a.estimate));
  const categorySelector = createSelector(
    "category",
    "Show the items behind",
    cells.map((row) => [getCategoryName(row), getCategoryName(row)]),
    getCategoryName(largest),
  );
  return [
    createControls(categorySelector),
    createGrid(
      createFigure({
        id: "country-eps",
        title: `Excess percentages of ${selection.name}`,
        subject: createDomainSubject(selection, { Country: selection.name }),
        description:
          "Right of the line is relatively easy. Bars are 95% intervals, and standard errors are in parentheses. Blue, with a star, is significant, allowing for the number of tests.",
        method: `${EP_DEFINITION} ${describeProfileMethod(cells[0])} ${describeSampleDesign(selection.survey)}`,
        chart: createIntervalChart(namedRows, { title: "Excess percentage", reference: 0 }),
        table: createTable(namedRows, {
          Items: getCategoryName,
          ...createEstimateColumns("EP"),
          "Adjusted p": (row) => formatPValue(row.q_value),
          Students: (row) => row.n,
        }),
      }),
      buildItemResidualsFigure(
        selection,
        cells.find((row) => getCategoryName(row) === categorySelector.value),
      ),
    ),
  ];
}

/** Return the figure of the item residuals in the category of `cell`. Its chart shows the 20 largest. */
function buildItemResidualsFigure(selection, cell) {
  const { survey, domain, country, categorization, category } = cell;
  const categories = new Map(
    selectRows("categories", { survey, categorization }).map((row) => [row.item_id, row.category]),
  );
  const labels = new Map(selectRows("items", { survey }).map((row) => [row.item_id, row.label]));
  const items = selectRows("residuals", { survey, domain, country })
    .filter((row) => (categories.get(row.item_id) ?? "(none)") === category)
    .map((row) => ({
      ...row,
      name: labels.has(row.item_id) ? `${labels.get(row.item_id)} (${row.item_id})` : row.item_id,
    }))
    .sort((a, b) => b.estimate - a.estimate);
  if (!items.length) return createEmptyState("Too few students had these items.");
  const largest = new Set(items.toSorted((a, b) => Math.abs(b.estimate) - Math.abs(a.estimate)).slice(0, 20));
  return createFigure({
    id: "items",
    title: `The items behind ${getCategoryName(cell)}`,
    subject: createDomainSubject(
      selection,
      { Country: selection.name, Items: getCategoryName(cell) },
      categorization,
      category,
    ),
    description:
      "How many points more the students earn on each item than their total scores predict. Bars are 95% intervals, and standard errors are in parentheses." +
      (largest.size < items.length ? ` These are the largest ${largest.size} of ${items.length}.` : ""),
    method: `${PROFILE_CITATION} ${describeSampleDesign(survey)}`,
    chart: createIntervalChart(
      items.filter((row) => largest.has(row)),
      { title: "Points above the prediction", reference: 0 },
    ),
    table: createTable(items, {
      Item: (row) => row.item_id,
      Label: (row) => labels.get(row.item_id),
      ...createEstimateColumns("Points"),
      Students: (row) => row.n,
    }),
  });
}

/** Return the map of the countries and, if the selected country is on it, the figure of its nearest neighbors. */
function buildMapFigures(selection, points, anyCell) {
  const { survey, domain, country, name } = selection;
  const neighbors = selectRows("neighbours", { survey, domain, country }).map((row) => ({
    name: getCountryName(survey, row.other_country),
    code: row.other_country,
    value: row.distance,
  }));
  const nearest = neighbors.slice(0, Math.min(3, points.length - 3));
  const { stress, r_squared } = points[0];
  const distanceNote = `A distance is the root of the summed squared differences of two countries' excess percentages. ${describeProfileMethod(anyCell)}`;
  const map = createFigure({
    id: "map",
    title: "Countries with similar profiles",
    subject: createDomainSubject(selection),
    description:
      `Countries that lie close together have similar excess percentages; the directions mean nothing. As drawn, the map has a stress of ${stress} (0 is perfect) and an R² of ${r_squared ?? "–"}. ` +
      (stress > 0.1 ? "So some pairs look nearer or farther than they are. " : "") +
      (nearest.length
        ? `Orange is ${name}, and green the truly nearest: ${formatList(nearest.map((row) => row.name))}.`
        : ""),
    method: `Ratio multidimensional scaling in two dimensions. ${distanceNote}`,
    isWide: points.length > 20,
    chart: createMapChart(
      points.map((row) => ({
        ...row,
        code: row.country,
        isNeighbor: nearest.some(({ code }) => code === row.country),
      })),
      "percentage points",
    ),
    table: createTable(points, {
      Country: (row) => row.name,
      Code: (row) => row.country,
      x: (row) => row.x,
      y: (row) => row.y,
    }),
  });
  if (!neighbors.length) return [map];
  return [
    map,
    createFigure({
      id: "neighbours",
      title: `The countries whose profiles are nearest to that of ${name}`,
      subject: createDomainSubject(selection, { Country: name }),
      description: "These are the true distances, which a map can only approximate.",
      method: distanceNote,
      chart: createBarChart(neighbors, { title: "Distance, in percentage points" }),
      table: createTable(neighbors, { "Other country": (row) => row.name, Distance: (row) => row.value }),
    }),
  ];
}

function buildInclusionFigure(selection, inclusion) {
  const outcomes = [
    ["Included", BLUE, "n_included"],
    ["Score too high or low", ORANGE, "n_extreme_score"],
    ["Too many items missing", VERMILION, "n_too_many_missing"],
    ["Booklet too short", "#ccd2d8", "n_short_booklet"],
  ];
  const byCountry = new Map(inclusion.map((row) => [row.country, row]));
  const countries = getCountriesByName(selection, inclusion).map((row) => ({ ...row, ...byCountry.get(row.country) }));
  return createFigure({
    id: "inclusion",
    title: "Who was included, and why not",
    subject: createDomainSubject(selection),
    description:
      "A profile needs enough items, and some right and some wrong answers. The numbers in a bar are students. Beside it is the percentage included, of those whose booklet is long enough.",
    method: `${PROFILE_CITATION} The counts are unweighted.`,
    isWide: countries.length > 20,
    chart: createStackedBarChart(
      countries.map((row) => ({
        ...row,
        shares: outcomes.map(([, , column]) => row[column]),
        valueLabel: `${row.percent_included ?? "–"}`,
      })),
      outcomes,
      "Percent of students",
    ),
    table: createTable(countries, {
      Country: (row) => row.name,
      ...Object.fromEntries(outcomes.map(([outcome, , column]) => [outcome, (row) => row[column]])),
      "Percent included": (row) => row.percent_included,
    }),
  });
}
