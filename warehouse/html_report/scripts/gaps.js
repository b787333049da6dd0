/** @file The section on gaps by sex and by quartile of an index of home resources. */

import { createScaleSubject, describeScaleMethod } from "#report/achievement.js";
import {
  createEmptyState,
  createEstimateColumns,
  createFigure,
  createGrid,
  createTable,
  explainMissingResult,
} from "#report/components.js";
import { selectRows } from "#report/data.js";
import { formatPValue } from "#report/format.js";
import { addCountryNames, getDomainName } from "#report/labels.js";
import { MAX_ROWS_PER_COLUMN, createIntervalChart } from "#report/row_charts.js";

const GROUP_NAMES = new Map(
  Object.entries({
    female: "Girls",
    male: "Boys",
    1: "Bottom quarter",
    2: "Second quarter",
    3: "Third quarter",
    4: "Top quarter",
  }),
);

const RESOURCE_INDEX_NAMES = new Map(
  Object.entries({
    escs: "economic, social and cultural status",
    bsbgher: "home educational resources",
    asbghrl: "home resources for learning",
    asbhses: "home socioeconomic status",
  }),
);

/** Return the display name of a grouping variable. */
export function getGroupingName(variable) {
  return RESOURCE_INDEX_NAMES.get(variable.toLowerCase()) ?? variable;
}

/** The caveat for a variable that was not in the conditioning model of the plausible values. */
export const UNCONDITIONED_NOTE = " The scaling did not know this variable, so the differences are too small.";

/** Return the components of the section "Gaps". */
export function buildGapsSection(selection) {
  const { survey, domain, scaling, country, name } = selection;
  const allGaps = selectRows("gaps", { survey, domain, scaling });
  if (!allGaps.length) {
    return [
      explainMissingResult(
        survey,
        "achievement",
        `There are no gaps for ${getDomainName(domain)}. They are shown for whole domains that have means, where the students' sex, ESCS or home resources are loaded.`,
      ),
    ];
  }
  const byVariable = Map.groupBy(
    allGaps.toSorted((a, b) => (b.variable === "sex") - (a.variable === "sex")),
    (row) => row.variable,
  );
  const groups = [...byVariable].map(([variable, gaps]) => [
    variable,
    selectRows("groups", { survey, domain, scaling, country, variable }),
    gaps[0].is_conditioned,
  ]);
  return [
    createGrid(
      ...groups.map(([variable, rows, isConditioned]) =>
        rows.length
          ? buildGroupMeansFigure(selection, variable, rows, isConditioned)
          : createEmptyState(`${name} has no means by ${getGroupingName(variable)} on this scale.`),
      ),
      ...[...byVariable].map(([variable, gaps]) =>
        buildGapsFigure(selection, variable, addCountryNames(gaps, selection)),
      ),
    ),
  ];
}

function describeQuartiles(variable) {
  return variable === "sex" ? "" : ` Quarters of the index ${variable} are formed within each country.`;
}

function buildGroupMeansFigure(selection, variable, groups, isConditioned) {
  const namedRows = groups.map((row) => ({ ...row, name: GROUP_NAMES.get(row.value) }));
  return createFigure({
    id: variable === "sex" ? "means-by-sex" : "means-by-quarter",
    title: `Mean score by ${getGroupingName(variable)}`,
    subject: createScaleSubject(selection, { Country: selection.name }),
    description: `A dot is a group's mean, and its bar the 95% interval. Standard errors are in parentheses.${isConditioned === false ? UNCONDITIONED_NOTE : ""}`,
    method: describeScaleMethod(selection) + describeQuartiles(variable),
    chart: createIntervalChart(namedRows, { title: "Score" }),
    table: createTable(namedRows, {
      Group: (row) => row.name,
      ...createEstimateColumns("Mean"),
      Students: (row) => row.n,
    }),
  });
}

function buildGapsFigure(selection, variable, gaps) {
  const difference = variable === "sex" ? "Girls less boys" : "Top less bottom quarter";
  return createFigure({
    id: variable === "sex" ? "gap-by-sex" : "gap-by-quarter",
    title: `The gap by ${getGroupingName(variable)}`,
    subject: createScaleSubject(selection),
    description:
      "A dot is the difference of two means, and its bar the 95% interval. Standard errors are in parentheses. Blue, with a star, is significant (p < 0.05)." +
      (gaps[0].is_conditioned === false ? UNCONDITIONED_NOTE : ""),
    method: describeScaleMethod(selection) + describeQuartiles(variable),
    isWide: gaps.length > MAX_ROWS_PER_COLUMN,
    chart: createIntervalChart(gaps, { title: `${difference}, in points`, reference: 0 }),
    table: createTable(gaps, {
      Country: (row) => row.name,
      ...createEstimateColumns(difference),
      p: (row) => formatPValue(row.p_value),
    }),
  });
}
