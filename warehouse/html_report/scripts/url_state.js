/**
 * @file Stores the reader's selection in the URL fragment, so that links, reloading and the Back button all preserve
 * it.
 */

export function getUrlParameters() {
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * Return the state of a select control. `options` are pairs of a value and its label. The selected `value` is the URL
 * parameter `id` if that is among the options, else `defaultValue` if that is, else the first option.
 */
export function createSelector(id, label, options, defaultValue) {
  const values = options.map(([value]) => value);
  return {
    id,
    label,
    options,
    value: [getUrlParameters().get(id), defaultValue].find((value) => values.includes(value)) ?? values[0],
  };
}

/**
 * Return the current URL fragment with the parameters `changes` applied. It includes the main selectors even if they
 * have their default values, so that a link stays valid in a later report with other defaults.
 */
export function buildUrlFragment(changes) {
  const parameters = getUrlParameters();
  parameters.delete("section");
  for (const { id, value } of document.querySelectorAll("#choices select")) {
    if (!parameters.has(id)) parameters.set(id, value);
  }
  for (const [id, value] of Object.entries(changes)) parameters.set(id, value);
  return `#${parameters}`;
}
