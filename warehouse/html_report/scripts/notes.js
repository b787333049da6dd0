/** @file The section with the notes on a survey. */

import { createText } from "#report/components.js";
import { REPORT_DATA, selectRows } from "#report/data.js";
import { capitalize } from "#report/format.js";

/**
 * Return whether any result of `survey` is stale. A survey without build states has been dropped since the last build.
 */
export function isStale(survey) {
  return Object.values(REPORT_DATA.buildStates[survey] ?? { dropped: "stale" }).includes("stale");
}

/** Return the components of the section "Notes". */
export function buildNotesSection({ survey }) {
  const staleWarnings = isStale(survey)
    ? [createText("Some results were not built from the latest data, settings or program.", "callout")]
    : [];
  const notes = selectRows("notes", { survey }).map((row) => createText(`${capitalize(row.topic)} – ${row.note}`));
  return [...staleWarnings, ...(notes.length ? notes : [createText("Nothing was left out.")])];
}
