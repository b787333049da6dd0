/** @file Formats numbers and text in English. */

/** Return `number` with thousands separators. */
export function formatInteger(number) {
  return number.toLocaleString("en");
}

/** Return `value` as text, with a plus sign if it is positive. */
export function formatSigned(value) {
  return value > 0 ? `+${value}` : `${value}`;
}

/** Return an estimate followed by its standard error in parentheses. */
export function formatEstimate({ estimate, se }) {
  return `${estimate} (${se})`;
}

/** Return `p`, or "<0.001" if it was rounded to zero. */
export function formatPValue(p) {
  return p?.value === 0 ? "<0.001" : p;
}

export function capitalize(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function replaceUnderscores(name) {
  return name.replaceAll("_", " ");
}

/** Return `items` as "a, b and c". */
export function formatList(items) {
  return new Intl.ListFormat("en-GB").format(items);
}

/** Return `count` followed by the singular or plural noun. */
export function formatCount(count, singular, plural = `${singular}s`) {
  return `${formatInteger(count)} ${count === 1 ? singular : plural}`;
}

/** Return `rank` as "1st", "2nd" and so on. */
export function formatOrdinal(rank) {
  return (
    rank + ({ one: "st", two: "nd", few: "rd" }[new Intl.PluralRules("en", { type: "ordinal" }).select(rank)] ?? "th")
  );
}

/** Return "yes" or "no", or null if `value` is null. */
export function formatBoolean(value) {
  return value === null ? null : value ? "yes" : "no";
}
