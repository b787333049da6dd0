/** @file Decodes the tables that serialization.py embeds in the page, and selects rows from them. */

/** The tables of tables.py and the report's metadata. It is undefined until `loadReportData` has resolved. */
export let REPORT_DATA;

/** Decode the embedded base64 text, which is gzip-compressed JSON, into `REPORT_DATA`. */
export async function loadReportData() {
  const binaryString = atob(document.getElementById("data").textContent);
  // This loop is many times faster than Uint8Array.from with a callback. Browsers of 2024 lack Uint8Array.fromBase64.
  const bytes = new Uint8Array(binaryString.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binaryString.charCodeAt(index);
  REPORT_DATA = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/**
 * A number that SQL has rounded to `digits` decimals. It acts as `value` in arithmetic, and keeps its digits as text.
 */
export class FixedDecimal {
  constructor(value, digits) {
    Object.assign(this, { value, digits });
  }

  valueOf() {
    return this.value;
  }

  get asciiText() {
    return this.value.toFixed(this.digits);
  }

  get absoluteText() {
    return this.asciiText.replace("-", "");
  }

  toString() {
    return this.asciiText.replace("-", "−");
  }
}

/** Return the value of a serialized column at `index`, as a string, a FixedDecimal or its JSON value. */
function getCellValue({ values, dictionary, digits }, index) {
  const value = values[index];
  if (dictionary) return dictionary[value];
  return digits === undefined || value === null ? value : new FixedDecimal(value, digits);
}

/** For each "table.column" that has been searched, a map from each value to its row indices. */
const columnIndexes = new Map();

/** Return the indices of the rows of `table` whose column `name` equals `value`. */
function findRowIndices(table, name, value) {
  const key = `${table}.${name}`;
  const column = REPORT_DATA.tables[table][name];
  if (!columnIndexes.has(key)) {
    columnIndexes.set(
      key,
      Map.groupBy(column.values.keys(), (index) => getCellValue(column, index)),
    );
  }
  return columnIndexes.get(key).get(value) ?? [];
}

/** Return the rows of `table`, as objects, that equal `filter` in each of its columns. */
export function selectRows(table, filter = {}) {
  const columnsByName = REPORT_DATA.tables[table];
  const [columns, conditions] = [Object.entries(columnsByName), Object.entries(filter)];
  if (!columns.length) return [];
  const [candidateIndices] = conditions
    .map(([name, value]) => findRowIndices(table, name, value))
    .sort((a, b) => a.length - b.length);
  return (candidateIndices ?? [...columns[0][1].values.keys()])
    .filter((index) => conditions.every(([name, value]) => getCellValue(columnsByName[name], index) === value))
    .map((index) => Object.fromEntries(columns.map(([name, column]) => [name, getCellValue(column, index)])));
}

/** Return the first row that `selectRows` returns, or undefined. */
export function findRow(table, filter) {
  return selectRows(table, filter)[0];
}

/** Return the distinct values of `column` in `rows`, in order of first occurrence. */
export function getDistinctValues(rows, column) {
  return [...new Set(rows.map((row) => row[column]))];
}
