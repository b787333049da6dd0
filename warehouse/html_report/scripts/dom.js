/**
 * @file Renders components as HTML. Elements are reused between renders, which preserves the focus, the type-ahead
 * state of a select control, and open tables.
 */

import { FixedDecimal } from "#report/data.js";
import { EXPORT_ACTIONS } from "#report/downloads.js";
import { formatInteger } from "#report/format.js";
import { renderPanel } from "#report/svg.js";

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const elementCache = new Map();

/** Return the cached element with `key`, calling `create` if there is none. */
function getOrCreateElement(key, create) {
  return elementCache.get(key) ?? elementCache.set(key, create()).get(key);
}

/** Make `children` the children of `parent`. Those already in position are not moved, since moving loses the focus. */
export function reconcileChildren(parent, children) {
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  for (const [index, child] of children.entries()) {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  }
  return parent;
}

/** Return the labelled select control for a result of `createSelector`. */
export function renderSelector({ id, label, options, value }) {
  const element = getOrCreateElement(`selector ${id}`, () =>
    createElement("label", {}, label, createElement("select", { id })),
  );
  const select = element.lastChild;
  if (select.optionsJson !== JSON.stringify(options)) {
    select.replaceChildren(...options.map(([code, name]) => createElement("option", { value: code }, name)));
  }
  select.optionsJson = JSON.stringify(options);
  if (select.value !== value) select.value = value;
  return element;
}

/** Return the element of `component`, cached under `key`. A figure stays empty until `drawFigure` is called. */
export function renderComponent(component, key) {
  if (component.kind === "text") {
    return Object.assign(
      getOrCreateElement(`text ${key}`, () => createElement("p")),
      { className: component.className, textContent: component.content },
    );
  }
  if (component.kind === "figure") {
    return Object.assign(
      getOrCreateElement(`figure ${component.id}`, () => createFigureElement(component.id)),
      { figure: component, className: component.isWide ? "wide" : "" },
    );
  }
  if (component.kind === "grid") {
    return reconcileChildren(
      getOrCreateElement(`grid ${key}`, () => createElement("div", { className: "grid" })),
      component.children.map((child, i) => renderComponent(child, `${key} ${i}`)),
    );
  }
  return reconcileChildren(
    getOrCreateElement(`controls ${component.selectors[0].id}`, () => createElement("div", { className: "controls" })),
    component.selectors.filter(({ options }) => options.length > 1).map(renderSelector),
  );
}

/** Return an empty figure element with its buttons. */
function createFigureElement(id) {
  const tableContainer = createElement("div", {
    className: "values",
    hidden: true,
    tabIndex: 0,
    role: "region",
    ariaLabel: "Values",
  });
  const toggle = createElement("button", { ariaExpanded: "false" }, "Values");
  const exportButtons = Object.entries(EXPORT_ACTIONS).map(([name, exportFigure]) =>
    createElement("button", { onclick: () => exportFigure(figureElement.figure) }, name),
  );
  const figureElement = createElement(
    "figure",
    { id: `figure-${id}` },
    createElement("figcaption"),
    createElement("div", { className: "chart", role: "img" }),
    createElement("div", { className: "notes" }),
    createElement("div", { className: "actions" }, toggle, ...exportButtons),
    tableContainer,
  );
  toggle.onclick = () => {
    toggle.ariaExpanded = tableContainer.hidden;
    tableContainer.hidden = !tableContainer.hidden;
    drawValueTable(figureElement);
  };
  return figureElement;
}

/** Draw the caption, the notes, the table, and the chart at `width` pixels, into an element from `renderComponent`. */
export function drawFigure(figureElement, width) {
  const { title, subject, description, glossary, method, chart } = figureElement.figure;
  const [caption, chartContainer, notes] = figureElement.children;
  caption.replaceChildren(
    createElement("h3", {}, title),
    createElement("p", {}, createElement("b", {}, subject.subtitle)),
    createElement("p", {}, description),
  );
  chartContainer.ariaLabel = `${title}. The button Values shows it as a table.`;
  chartContainer.replaceChildren(...chart(width).map(renderPanel));
  notes.replaceChildren(...[...glossary, method].map((text) => createElement("p", { className: "method" }, text)));
  drawValueTable(figureElement);
}

/** Draw the table of a figure if it is open, and clear it otherwise. */
function drawValueTable(figureElement) {
  const [container, { columns, rows }] = [figureElement.lastChild, figureElement.figure.table];
  if (container.hidden) return container.replaceChildren();
  const accessors = Object.values(columns);
  const classNames = accessors.map((getValue) =>
    rows.some((row) => getValue(row) instanceof FixedDecimal || typeof getValue(row) === "number") ? "number" : "",
  );
  const formatValue = (value) => (typeof value === "number" ? formatInteger(value) : `${value ?? "–"}`);
  const heading = Object.keys(columns).map((name, i) =>
    createElement("th", { scope: "col", className: classNames[i] }, name),
  );
  const body = rows.map((row) =>
    createElement(
      "tr",
      {},
      ...accessors.map((getValue, i) =>
        createElement(i ? "td" : "th", { className: classNames[i] }, formatValue(getValue(row))),
      ),
    ),
  );
  return container.replaceChildren(
    createElement(
      "table",
      {},
      createElement("thead", {}, createElement("tr", {}, ...heading)),
      createElement("tbody", {}, ...body),
    ),
  );
}
