/**
 * @file The entry module. It renders the page for the selection in the URL, and again on each change of selection or
 * width.
 */

import { buildAchievementSection, createScalingSelector } from "#report/achievement.js";
import { createEmptyState } from "#report/components.js";
import { REPORT_DATA, findRow, getDistinctValues, loadReportData, selectRows } from "#report/data.js";
import { drawFigure, reconcileChildren, renderComponent, renderSelector } from "#report/dom.js";
import { capitalize, formatCount, formatInteger } from "#report/format.js";
import { buildGapsSection } from "#report/gaps.js";
import { MAIN_DOMAIN_NAMES, getCountryName, getDomainName, getSurveyName, isSimulated } from "#report/labels.js";
import { buildNotesSection, isStale } from "#report/notes.js";
import { buildProfilesSection } from "#report/profiles.js";
import { buildSummarySection } from "#report/summary.js";
import { buildTypologiesSection } from "#report/typologies.js";
import { buildUrlFragment, createSelector, getUrlParameters } from "#report/url_state.js";

const SECTION_BUILDERS = {
  summary: buildSummarySection,
  achievement: buildAchievementSection,
  gaps: buildGapsSection,
  profiles: buildProfilesSection,
  typologies: buildTypologiesSection,
  notes: buildNotesSection,
};

/**
 * Return the selectors of survey, domain and country. Main domains come first, then domains with a profile analysis.
 */
function createMainSelectors() {
  const survey = createSelector(
    "survey",
    "Survey",
    selectRows("surveys").map((row) => [row.survey, getSurveyName(row.survey)]),
    REPORT_DATA.initialSelection.survey,
  );
  const filter = { survey: survey.value };
  const getPriority = (domain) =>
    2 * MAIN_DOMAIN_NAMES.has(domain) + (findRow("inclusion", { ...filter, domain }) !== undefined);
  const domains = getDistinctValues([...selectRows("inclusion", filter), ...selectRows("means", filter)], "domain")
    .sort()
    .sort((a, b) => getPriority(b) - getPriority(a));
  return [
    survey,
    createSelector(
      "domain",
      "Domain",
      domains.length ? domains.map((domain) => [domain, capitalize(getDomainName(domain))]) : [["this survey", "None"]],
    ),
    createSelector(
      "country",
      "Country",
      selectRows("countries", filter).map((row) => [row.country, row.name]),
      REPORT_DATA.initialSelection.country,
    ),
  ];
}

/** Render the header and all sections for the selection in the URL. */
function renderPage() {
  if (!selectRows("surveys").length) {
    return document
      .querySelector("main")
      .replaceChildren(
        renderComponent(
          createEmptyState("No students are loaded. Load a survey with ilsa load, then run ilsa build."),
          "none",
        ),
      );
  }
  const selectors = createMainSelectors();
  const [survey, domain, country] = selectors.map((selector) => selector.value);
  const selection = {
    survey,
    domain,
    country,
    name: getCountryName(survey, country),
    scaling: createScalingSelector({ survey, domain, country }).value,
  };
  const { n_students, n_countries } = findRow("surveys", { survey });
  const invalidSelectors = selectors.filter(
    ({ id, value }) => getUrlParameters().has(id) && getUrlParameters().get(id) !== value,
  );
  document.title = document.getElementById("title").textContent = `${selection.name} in ${getSurveyName(survey)}`;
  document.getElementById("about").textContent = [
    `This report has ${formatInteger(n_students)} students of ${formatCount(n_countries, "country", "countries")} in this survey.`,
    isSimulated(survey) ? "These data are simulated: no real student or country is in them." : "",
    isStale(survey) ? "Some results are out of date." : "",
    ...invalidSelectors.map(({ id }) => `It lacks the ${id} ${getUrlParameters().get(id)}, so another is shown.`),
  ].join(" ");
  reconcileChildren(document.getElementById("choices"), selectors.map(renderSelector));
  for (const link of document.querySelectorAll("nav a")) {
    link.href = buildUrlFragment({ section: link.dataset.section });
  }
  for (const [id, buildSection] of Object.entries(SECTION_BUILDERS)) {
    reconcileChildren(
      document.querySelector(`#${id} > div`),
      buildSection(selection).map((component, index) => renderComponent(component, `${id} ${index}`)),
    );
  }
  // All widths are read before any figure is drawn, so that the browser computes the layout only once.
  const figures = [...document.querySelectorAll("figure")];
  for (const figure of figures) figure.querySelector(".chart").replaceChildren();
  figures.map((figure) => [figure, figure.clientWidth - 1]).forEach(([figure, width]) => drawFigure(figure, width));
}

/**
 * Render the page, and scroll so that an anchor keeps its position in the viewport. The anchor is `control` if it is
 * inside a section, else the first visible figure, else the current section.
 */
function renderPreservingScroll(control) {
  const viewportTop = Math.max(0, document.getElementById("choices").getBoundingClientRect().bottom);
  const section = [...document.querySelectorAll("section")].findLast(
    (element) => element.getBoundingClientRect().top < viewportTop + 80,
  );
  const visibleFigure =
    section &&
    [...section.querySelectorAll("figure")].find(
      (element) => element.getBoundingClientRect().bottom > viewportTop + 80,
    );
  const anchors = [control?.closest("main select"), visibleFigure]
    .filter(Boolean)
    .map((anchor) => [anchor, anchor.getBoundingClientRect().top]);
  const [position, isAtHeading] = [scrollY, section?.getBoundingClientRect().top > 0];
  const fallback = section && [section, Math.max(0, section.getBoundingClientRect().top)];
  renderPage();
  const [anchor, top] =
    anchors.find(([element]) => element.isConnected && (element === control || !isAtHeading)) ?? fallback ?? [];
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
  else scrollTo(0, position);
}

function scrollToSection() {
  document.querySelector(`section#${CSS.escape(getUrlParameters().get("section") ?? "none")}`)?.scrollIntoView();
}

// The listeners below render the page, so they are only added once the data is available.
await loadReportData();

/** A word that is typed into a select control adds one history entry, and not one for each letter. */
let typeAhead = { deadline: 0, hasHistoryEntry: false };

addEventListener("keydown", ({ key, timeStamp }) => {
  if (key.length === 1) {
    typeAhead = {
      deadline: timeStamp + 1000,
      hasHistoryEntry: typeAhead.hasHistoryEntry && timeStamp < typeAhead.deadline,
    };
  }
});

addEventListener("change", ({ target, timeStamp }) => {
  history[typeAhead.hasHistoryEntry && timeStamp < typeAhead.deadline ? "replaceState" : "pushState"](
    null,
    "",
    buildUrlFragment({ [target.id]: target.value }),
  );
  typeAhead.hasHistoryEntry = true;
  renderPreservingScroll(target);
});

addEventListener("hashchange", () => {
  renderPreservingScroll();
  scrollToSection();
});

document.querySelector("nav").addEventListener("click", scrollToSection);

let lastWidth = innerWidth;

addEventListener("resize", () => {
  if (innerWidth !== lastWidth) renderPreservingScroll();
  lastWidth = innerWidth;
});

/** Switch between the screen and the print layout, and render the charts at the new width. */
function setPrintLayout(isPrinting) {
  if (document.body.classList.contains("printing") === isPrinting) return;
  document.body.classList.toggle("printing", isPrinting);
  renderPreservingScroll();
}

addEventListener("beforeprint", () => setPrintLayout(true));
addEventListener("afterprint", () => setPrintLayout(false));
matchMedia("print").addEventListener("change", ({ matches }) => setPrintLayout(matches));

history.scrollRestoration = "manual";
document.getElementById("source").textContent = REPORT_DATA.source;
renderPage();
scrollToSection();
document.body.dataset.state = "drawn";
