/**
 * @file Creates components: plain objects that describe the content of a section, and that dom.js renders. A section is
 * a function from the selection (`survey`, `domain`, `country`, its `name`, and `scaling`) to components.
 */

import { REPORT_DATA } from "#report/data.js";
import { capitalize } from "#report/format.js";
import { getSurveyName } from "#report/labels.js";

/** Return a paragraph with the CSS class `className`. */
export function createText(content, className = "") {
  return { kind: "text", content, className };
}

/** Return a paragraph that explains why a result is missing. */
export function createEmptyState(content) {
  return createText(content, "empty");
}

/** Return an empty state with `message`, or with the build command if `target` has never been built for `survey`. */
export function explainMissingResult(survey, target, message) {
  return createEmptyState(
    REPORT_DATA.buildStates[survey]?.[target] === "not built"
      ? `The ${target} of this survey have not been built: run ilsa build.`
      : message,
  );
}

/** Return a row of `selectors`, which come from `createSelector`. */
export function createControls(...selectors) {
  return { kind: "controls", selectors };
}

/** Return a responsive grid of the components `children`. */
export function createGrid(...children) {
  return { kind: "grid", children };
}

/**
 * Return a figure. `properties` has `id`, `title`, `subject`, `description`, `method`, `chart` and `table`, and
 * optionally `isWide` and `glossary`.
 */
export function createFigure(properties) {
  return { kind: "figure", glossary: [], ...properties };
}

/**
 * Return the subject of a figure: its `subtitle`, the constant columns of its CSV file (`attributes`, without the empty
 * ones), and the prefix of its file names (`fileNameParts`, which end with `codes`).
 */
export function createSubject({ survey, domain, country }, attributes, ...codes) {
  const nonEmptyAttributes = Object.fromEntries(
    Object.entries({ Survey: getSurveyName(survey), ...attributes }).filter(([, value]) => value),
  );
  return {
    survey,
    attributes: nonEmptyAttributes,
    subtitle: Object.values(nonEmptyAttributes).map(capitalize).join(" · "),
    fileNameParts: [survey, attributes.Domain && domain, country, ...codes].filter(Boolean),
  };
}

/** Return the table of a figure. `columns` maps each heading to a function of one of `rows`. */
export function createTable(rows, columns) {
  return { rows, columns };
}

/** Return the table columns for an estimate with the heading `name`, its standard error and its interval. */
export function createEstimateColumns(name) {
  return {
    [name]: (row) => row.estimate,
    "Standard error": (row) => row.se,
    "Interval from": (row) => row.low,
    "Interval to": (row) => row.high,
  };
}
