/**
 * @file The section that summarizes the selected country in sentences. It only asserts a difference that is
 * significant. Each `describe` function returns a list of sentences, which is empty if the result is missing.
 */

import { BASELINE_LEVEL, getCycles } from "#report/achievement.js";
import { createEmptyState, createText } from "#report/components.js";
import { findRow, selectRows } from "#report/data.js";
import { formatCount, formatList, formatOrdinal, formatSigned, replaceUnderscores } from "#report/format.js";
import { UNCONDITIONED_NOTE, getGroupingName } from "#report/gaps.js";
import { formatLevelInSentence, getDomainName } from "#report/labels.js";
import { describeStructure, getTypologies } from "#report/typologies.js";

/** Return the components of the section "In short". */
export function buildSummarySection(selection) {
  const [typology] = getTypologies(selection);
  const paragraphs = [
    [...describeMeanAndRank(selection), ...describeLevels(selection)],
    describeTrend(selection),
    describeGaps(selection),
    describeExcessPercentages(selection),
    typology ? [describeStructure(typology)] : [],
  ].filter((sentences) => sentences.length);
  if (!paragraphs.length) {
    return [
      createEmptyState(
        `There are no results for ${selection.name} in ${getDomainName(selection.domain)}. The sections below say why.`,
      ),
    ];
  }
  if (!findRow("surveys", { survey: selection.survey }).is_weighted) {
    paragraphs.push([
      "These data have no sampling weights, so all figures are of the sample, and not of the population.",
    ]);
  }
  return paragraphs.map((sentences) => createText(sentences.join(" ")));
}

function formatPointDifference(row) {
  return `${row.estimate.absoluteText} points (${row.se})`;
}

function describeMeanAndRank({ survey, domain, scaling, country, name }) {
  const [mean, average, difference] = [
    ["means", { country }],
    ["averages", {}],
    ["against_average", { country }],
  ].map(([table, filter]) => findRow(table, { survey, domain, scaling, ...filter }));
  if (!mean) return [];
  const scale = scaling === "official" ? "" : ` on the scaling ${scaling}, which is not the survey's own scale`;
  const sentences = [
    `In ${getDomainName(domain)}, ${name} has a mean of ${mean.estimate} points (standard error ${mean.se})${scale}.`,
  ];
  const isRanked = mean.rank !== null;
  if (!isRanked) {
    sentences.push("It is a benchmarking participant, so it has no rank and is not in the countries' average.");
  } else if (mean.n_countries > 1) {
    const range =
      mean.highest_rank < mean.lowest_rank
        ? `; given the uncertainty, it could be from ${formatOrdinal(mean.highest_rank)} to ${formatOrdinal(mean.lowest_rank)}`
        : "";
    sentences.push(`It ranks ${formatOrdinal(mean.rank)} of the ${mean.n_countries} countries in this report${range}.`);
  }
  if (average && difference) {
    const reference = `${isRanked ? "their" : "that"} average of ${average.estimate}`;
    sentences.push(
      difference.is_significant
        ? `It is ${formatPointDifference(difference)} ${difference.estimate > 0 ? "above" : "below"} ${reference}.`
        : `It does not differ significantly from ${reference}.`,
    );
  }
  return sentences;
}

function describeLevels({ survey, domain, scaling, country }) {
  const [baseline, top] = [BASELINE_LEVEL, 5].map((level) => findRow("levels", { survey, domain, country, level }));
  if (!baseline || scaling !== "official") return [];
  return [
    `Of its students, ${baseline.below}% (${baseline.at_or_above_se}) are below ${formatLevelInSentence(baseline)}, and ${top.above}% (${top.at_or_above_se}) reach at least ${formatLevelInSentence(top)}.`,
  ];
}

/** Describe the change since the previous cycle and since the first; for the first cycle, the change to the second. */
function describeTrend(selection) {
  const cycles = getCycles(selection);
  const index = cycles.findIndex((cycle) => !cycle.change);
  return [...new Set(index > 0 ? [cycles[index - 1], cycles[0]] : cycles.slice(1, 2))].map(({ change }) => {
    const span = `From ${[change.from_survey, change.survey].map((survey) => findRow("surveys", { survey }).year).join(" to ")}`;
    if (change.se === null) {
      return `${span} the mean changed by ${formatSigned(change.estimate)} points, which cannot be tested: the link error between these cycles is not known.`;
    }
    if (!change.is_significant) {
      return `${span} the mean did not change significantly: ${formatSigned(change.estimate)} points (${change.se}).`;
    }
    return `${span} the mean ${change.estimate > 0 ? "rose" : "fell"} by ${formatPointDifference(change)}.`;
  });
}

function describeGaps({ survey, domain, scaling, country }) {
  return selectRows("gaps", { survey, domain, scaling, country }).map((gap) => {
    const [first, second] =
      gap.variable === "sex"
        ? ["Girls", "boys"]
        : [`Students in the top quarter of ${getGroupingName(gap.variable)}`, "those in the bottom quarter"];
    const conclusion = gap.is_significant
      ? `${first} score ${formatPointDifference(gap)} ${gap.estimate > 0 ? "higher" : "lower"} than ${second}.`
      : `${first} do not differ significantly from ${second}: ${formatSigned(gap.estimate)} points (${gap.se}).`;
    return conclusion + (gap.is_conditioned === false ? UNCONDITIONED_NOTE : "");
  });
}

function describeExcessPercentages({ survey, domain, country, name }) {
  const cells = selectRows("ep", { survey, domain, country });
  if (!cells.length) return [];
  const clauses = [
    ["easy", 1],
    ["hard", -1],
  ].flatMap(([word, sign]) => {
    const significantCells = cells
      .filter((row) => row.is_significant && sign * row.estimate > 0)
      .sort((a, b) => sign * (b.estimate - a.estimate));
    const categoryLabels = significantCells
      .slice(0, 3)
      .map((row) => `“${row.category}” (${replaceUnderscores(row.categorization)}, ${formatSigned(row.estimate)})`);
    return significantCells.length
      ? [
          `Relatively ${word} for the students of ${name} are the items of ${formatList(significantCells.length > 3 ? [...categoryLabels, `${formatCount(significantCells.length - 3, "more category", "more categories")}`] : categoryLabels)}.`,
        ]
      : [];
  });
  if (!clauses.length) {
    return [
      `No kind of item is significantly easier or harder for the students of ${name} than their total scores predict.`,
    ];
  }
  return [...clauses, "These figures are excess percentages, which compare kinds of items at the same total score."];
}
