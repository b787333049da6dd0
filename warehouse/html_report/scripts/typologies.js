/** @file The section on clusters of students. */

import { createCellChart } from "#report/cell_charts.js";
import { BLUE, GREEN, GREY, SERIES_COLORS, interpolateColor } from "#report/colors.js";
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
import { REPORT_DATA, findRow, getDistinctValues, selectRows } from "#report/data.js";
import { capitalize, formatBoolean, formatCount, formatInteger, formatList } from "#report/format.js";
import { describeSampleDesign, getCountryName, getDomainName, getMethodName, getVariableName } from "#report/labels.js";
import { createLineChart } from "#report/line_charts.js";
import { createBarChart, createIntervalChart, createStackedBarChart } from "#report/row_charts.js";
import { computeExtent } from "#report/scales.js";
import { createSelector } from "#report/url_state.js";

const TYPOLOGY_CITATION = "Typology after Ünlü & Schurig (2015), fitted to one plausible value per domain.";

/** Return the `rows` whose `column` is a clustering method, in the order of the methods' titles. */
function sortByMethod(rows, column = "method") {
  return Object.keys(REPORT_DATA.methodTitles).flatMap((method) => rows.filter((row) => row[column] === method));
}

/**
 * Return the typologies that include the selected country. Those of fewer countries come first, then unrestricted ones.
 */
export function getTypologies({ survey, country }) {
  const computeBreadth = (row) => 2 * row.countries.length + (row.restriction !== null);
  return selectRows("members", { country })
    .flatMap(({ typology }) => selectRows("typologies", { typology, survey }))
    .map((row) => ({
      ...row,
      countries: getDistinctValues(selectRows("members", { typology: row.typology }), "country"),
    }))
    .sort((a, b) => computeBreadth(a) - computeBreadth(b));
}

/** Return the countries and the restriction of a typology as a phrase. */
function describePopulation({ survey, countries, restriction }) {
  const names =
    countries.length > 6
      ? `${countries.length} countries`
      : formatList(countries.map((country) => getCountryName(survey, country)));
  return names + (countries.length > 1 ? " together" : "") + (restriction ? `, only ${restriction}` : "");
}

/** Return the sentences that state whether the students of `typology` form types or a continuum. */
export function describeStructure(typology) {
  const { structure, is_parallel, n_students, domains } = typology;
  const conclusion =
    {
      continuum:
        "form a continuum, not types. One smooth distribution describes them about as well as any set of classes, so clusters are only slices of it.",
      types: "fall into types. Separate classes describe them better than one smooth distribution does.",
    }[structure] ?? "were clustered in one domain, where types cannot be told from a continuum.";
  const shape =
    {
      true: " The latent profiles differ in level, and not in shape.",
      false: " The order of the latent profiles is not the same in every domain.",
    }[is_parallel] ?? "";
  return `In ${formatList(domains.split(", ").map(getDomainName))}, the ${formatInteger(n_students)} students of ${describePopulation(typology)} ${conclusion}${shape}`;
}

/** Return the components of the section "Typologies". */
export function buildTypologiesSection(selection) {
  const typologies = getTypologies(selection);
  if (!typologies.length) {
    return [
      explainMissingResult(
        selection.survey,
        "typologies",
        `There is no typology for ${selection.name}. One is made for each country with plausible values in two main domains, unless the settings name others.`,
      ),
    ];
  }
  const typologySelector = createSelector(
    "typology",
    "Typology",
    typologies.map((row) => [row.typology, `${row.typology}: ${describePopulation(row)}`]),
  );
  const typology = typologies.find((row) => row.typology === typologySelector.value);
  const ruleSelector = createSelector("rule", "Clusters", [
    ["fixed", `${typology.k} for every method`],
    ["free", "Each method's own number"],
  ]);
  const key = { typology: typology.typology, k_rule: ruleSelector.value };
  const quality = sortByMethod(selectRows("quality", key));
  const methodSelector = createSelector(
    "method",
    "Describe the clusters of",
    quality.map((row) => [row.method, getMethodName(row.method)]),
  );
  const clusters = addClusterNames(typology, selectRows("clusters", key));
  const isPooled = typology.countries.length > 1;
  const createTypologySubject = (attributes = {}, ...codes) =>
    createSubject(
      { survey: typology.survey },
      {
        Students: describePopulation(typology),
        Scale: typology.scaling !== "official" && `the scaling ${typology.scaling}`,
        ...attributes,
      },
      typology.typology.replace(`${typology.survey}-`, ""),
      ...codes,
    );
  const ruleSubject = createTypologySubject({}, ruleSelector.value);
  const methodSubject = createTypologySubject(
    { Method: getMethodName(methodSelector.value) },
    ruleSelector.value,
    methodSelector.value,
  );
  const backgrounds = buildBackgroundFigures(
    typology,
    { ...key, method: methodSelector.value },
    clusters,
    methodSubject,
  );
  return [
    createControls(typologySelector, ruleSelector),
    createText(
      (isPooled ? `This typology is pooled: none of its figures is of ${selection.name} alone. ` : "") +
        describeStructure(typology),
      "callout",
    ),
    createGrid(
      ...quality.map((row) => buildClusterProfileFigure(typology, row, clusters, ruleSubject)),
      ...buildModelSelectionFigures(selectRows("selection", { typology: typology.typology }), createTypologySubject()),
      buildAgreementFigure(typology, selectRows("agreement", key), ruleSubject),
      buildQualityFigure(quality, ruleSubject),
    ),
    createControls(methodSelector),
    backgrounds.length
      ? createGrid(...backgrounds)
      : createEmptyState(
          "To describe the clusters, name numeric background variables, or ones with up to 12 values, in the setting describe_by.",
        ),
  ];
}

/** Return `clusters` with a `name`: the competency level for the method "benchmark", else the cluster's number. */
function addClusterNames({ survey, domains }, clusters) {
  const levels = selectRows("levels", { survey, domain: domains.split(", ")[0] });
  const getClusterName = ({ level, cluster }) =>
    level === null ? `Cluster ${cluster}` : capitalize(levels.find((row) => row.level === level).label);
  return clusters.map((row) => ({ ...row, name: getClusterName(row) }));
}

function buildClusterProfileFigure(typology, { method, k }, allClusters, subject) {
  const [rows, domains] = [allClusters.filter((row) => row.method === method), typology.domains.split(", ")];
  if (!rows.length) {
    return createEmptyState(
      `${getMethodName(method)}: no cluster has 30 students of 5 schools in a fit that converged.`,
    );
  }
  const series = [...Map.groupBy(rows, (row) => row.cluster).values()].map((cluster, index) => ({
    name: `${cluster[0].name}: ${cluster[0].estimate}%`,
    color: SERIES_COLORS[index % SERIES_COLORS.length],
    points: domains
      .map((domain) => cluster.find((row) => row.domain === domain))
      .map((row) => ({ value: row.mean, low: row.p10, high: row.p90 })),
  }));
  const isUnweighted = !typology.weighted && findRow("surveys", { survey: typology.survey }).is_weighted;
  return createFigure({
    id: `profiles-${method}`,
    title:
      method === "benchmark"
        ? `Students by their level in ${getDomainName(domains[0])}`
        : `${getMethodName(method)}: ${formatCount(k, "cluster")}`,
    subject,
    description:
      "A line joins a group's means, and its band holds the middle 80% of its students. The percentage is its share of all students." +
      (series.length < k ? ` Left out as too small: ${formatCount(k - series.length, "group")}.` : ""),
    method: `${TYPOLOGY_CITATION} ${describeSampleDesign(typology.survey)}${isUnweighted ? " The fit, the means and the bands are unweighted." : ""}`,
    chart: createLineChart(
      domains.map((domain) => ({ name: capitalize(getDomainName(domain)) })),
      series,
      {
        title: "Score",
        intervalStyle: "band",
        range: computeExtent(
          allClusters.flatMap((row) => [row.p10, row.p90]),
          0.01,
        ),
      },
    ),
    table: createTable(rows, {
      Group: (row) => row.name,
      Domain: (row) => getDomainName(row.domain),
      Mean: (row) => row.mean,
      "10th percentile": (row) => row.p10,
      "90th percentile": (row) => row.p90,
      ...createEstimateColumns("Percent of all"),
      "Students in it": (row) => row.n,
    }),
  });
}

/** Return the figures of the criteria by which each method selects its number of clusters. */
function buildModelSelectionFigures(candidates, subject) {
  const createCriterionChart = (namedCurves, title) => {
    const clusterCounts = [...new Set(namedCurves.flatMap(([, points]) => getDistinctValues(points, "k")))].sort(
      (a, b) => a - b,
    );
    const series = namedCurves.map(([name, points], index) => ({
      name,
      color: SERIES_COLORS[index],
      points: clusterCounts.map((k) => points.find((point) => point.k === k)),
    }));
    return createLineChart(
      clusterCounts.map((k) => ({ name: `${k}`, position: k })),
      series,
      { title, xTitle: "Number of clusters" },
    );
  };
  const mixtures = candidates.filter((row) => row.bic !== null);
  // The smallest cluster counts fit so much worse that they would compress the vertical axis.
  const minClusterCount = Math.max(1, mixtures.find((row) => row.is_chosen).k - 4);
  const criteria = { BIC: "bic", AIC: "aic", SABIC: "sabic" };
  const varianceRatios = sortByMethod(candidates).filter((row) => row.bic === null && row.calinski_harabasz !== null);
  const criteriaFigure = createFigure({
    id: "criteria",
    title: "How many latent profiles?",
    subject,
    description: `Lower is better. The ring marks the number with the lowest BIC.${minClusterCount > 1 ? ` Fewer than ${minClusterCount} fit worse still.` : ""}`,
    method: `${TYPOLOGY_CITATION} BIC is the Bayesian information criterion, SABIC the same adjusted for the sample's size, and AIC Akaike's.`,
    chart: createCriterionChart(
      Object.entries(criteria).map(([name, column]) => [
        name,
        mixtures
          .filter(({ k }) => k >= minClusterCount)
          .map((row) => ({ k: row.k, value: row[column], hasRing: row.is_chosen && column === "bic" })),
      ]),
      "Information criterion",
    ),
    table: createTable(mixtures, {
      Clusters: (row) => row.k,
      BIC: (row) => row.bic,
      AIC: (row) => row.aic,
      SABIC: (row) => row.sabic,
      Chosen: (row) => formatBoolean(row.is_chosen),
    }),
  });
  if (!varianceRatios.length) return [criteriaFigure];
  return [
    criteriaFigure,
    createFigure({
      id: "ratios",
      title: "How many clusters for the other methods?",
      subject,
      description: "Higher is better. A ring marks each method's own number.",
      method: `${TYPOLOGY_CITATION} The index is the variance between clusters over that within, unweighted.`,
      chart: createCriterionChart(
        [...Map.groupBy(varianceRatios, (row) => row.method)].map(([method, rows]) => [
          getMethodName(method),
          rows.map((row) => ({ k: row.k, value: row.calinski_harabasz, hasRing: row.is_chosen })),
        ]),
        "Calinski–Harabasz index",
      ),
      table: createTable(varianceRatios, {
        Method: (row) => getMethodName(row.method),
        Clusters: (row) => row.k,
        "Calinski–Harabasz": (row) => row.calinski_harabasz,
        Chosen: (row) => formatBoolean(row.is_chosen),
      }),
    }),
  ];
}

function buildAgreementFigure({ survey }, agreements, subject) {
  const pairs = sortByMethod([
    ...sortByMethod(agreements, "reference"),
    ...agreements.filter((row) => !Object.hasOwn(REPORT_DATA.methodTitles, row.reference)),
  ]);
  const methods = getDistinctValues(pairs, "method");
  const getReferenceName = (reference) =>
    methods.includes(reference) ? getMethodName(reference) : capitalize(getVariableName(survey, reference));
  const createColoredCell = (row) =>
    row?.adjusted_rand && {
      text: `${row.adjusted_rand}`,
      fill: interpolateColor("#f7f7f7", "#0b5394", Math.max(0, row.adjusted_rand)),
    };
  return createFigure({
    id: "agreement",
    title: "Do the methods agree?",
    subject,
    description: "The adjusted Rand index is 1 for the same clusters, and 0 for agreement by chance.",
    method: `${TYPOLOGY_CITATION} The indices are unweighted.`,
    chart: createCellChart(
      methods.map((method) => ({ name: getMethodName(method) })),
      [...new Set([...methods, ...getDistinctValues(pairs, "reference")])].map((reference) => ({
        group: "",
        name: getReferenceName(reference),
        cells: methods.map((method) =>
          createColoredCell(pairs.find((row) => row.method === method && row.reference === reference)),
        ),
      })),
    ),
    table: createTable(pairs, {
      Method: (row) => getMethodName(row.method),
      Against: (row) => getReferenceName(row.reference),
      "Adjusted Rand": (row) => row.adjusted_rand,
      "Percent classified differently": (row) => row.error,
    }),
  });
}

function buildQualityFigure(quality, subject) {
  const completeRows = quality.filter((row) => row.silhouette !== null && row.pearson_gamma !== null);
  if (!completeRows.length) return createEmptyState("With one cluster there is no quality to compare.");
  const values = [
    ["silhouette", "silhouette", BLUE],
    ["gamma", "pearson_gamma", GREEN],
  ].flatMap(([index, column, color]) =>
    completeRows.map((row) => ({ name: `${getMethodName(row.method)}: ${index}`, value: row[column], color })),
  );
  return createFigure({
    id: "quality",
    title: "How distinct are the clusters?",
    subject,
    description:
      "The mean silhouette and Pearson's gamma are near 1 for clusters that lie far apart, and near 0 for those that touch.",
    method: `${TYPOLOGY_CITATION} The indices are unweighted, and use all domains.`,
    chart: createBarChart(values, { title: "Index", range: [Math.min(0, ...values.map((row) => row.value)), 1] }),
    table: createTable(completeRows, {
      Method: (row) => getMethodName(row.method),
      Clusters: (row) => row.k,
      Silhouette: (row) => row.silhouette,
      "Pearson's gamma": (row) => row.pearson_gamma,
    }),
  });
}

/** Return a figure for each background variable that describes the clusters of the solution `key`. */
function buildBackgroundFigures({ survey }, key, clusters, subject) {
  const names = new Map(clusters.filter((row) => row.method === key.method).map((row) => [row.cluster, row.name]));
  const groupByVariable = (name) => [
    ...Map.groupBy(
      selectRows(name, key)
        .filter((row) => names.has(row.cluster))
        .map((row) => ({ ...row, name: names.get(row.cluster) })),
      (row) => row.variable,
    ),
  ];
  const createFigureProperties = (variable, description) => ({
    id: `by-${variable}`,
    title: `The clusters by ${getVariableName(survey, variable)}`,
    subject,
    description: `${description} The first group has the lowest scores.`,
    method: `${TYPOLOGY_CITATION} ${describeSampleDesign(survey)} Every plausible value is classified by the fitted solution.`,
  });
  return [
    ...groupByVariable("cluster_shares").map(([variable, rows]) => {
      const getValueName = (row) => row.value ?? "no value";
      const segments = [
        ...new Map(
          rows.toSorted((a, b) => a.value_index - b.value_index).map((row) => [row.value_index, getValueName(row)]),
        ),
      ];
      const shares = [...Map.groupBy(rows, (row) => row.name)].map(([name, cluster]) => ({
        name,
        valueLabel: "",
        shares: segments.map(([index]) => cluster.find((row) => row.value_index === index)?.estimate),
      }));
      return createFigure({
        ...createFigureProperties(variable, "Each bar divides a group's students."),
        chart: createStackedBarChart(
          shares,
          segments.map(([, name], index) => [name, SERIES_COLORS[index] ?? GREY]),
          "Percent of students",
        ),
        table: createTable(rows, {
          Group: (row) => row.name,
          Value: getValueName,
          ...createEstimateColumns("Percent"),
        }),
      });
    }),
    ...groupByVariable("cluster_means").map(([variable, rows]) =>
      createFigure({
        ...createFigureProperties(
          variable,
          "A dot is a group's mean, and its bar the 95% interval. Standard errors are in parentheses.",
        ),
        chart: createIntervalChart(rows, { title: "Mean" }),
        table: createTable(rows, { Group: (row) => row.name, ...createEstimateColumns("Mean") }),
      }),
    ),
  ];
}
