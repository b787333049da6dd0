/**
 * @file Creates SVG elements. Strings only ever become text nodes and attribute values, so no label is parsed as
 * markup. A chart is a function from a width in pixels to a list of panels. Panels are laid out inline, so a printed
 * page can break between any two.
 */

import { TEXT_COLOR } from "#report/colors.js";

export const FONT_FAMILY = "Arial, Helvetica, sans-serif";
export const FONT_SIZE = 12;
export const LINE_HEIGHT = 15;

/** In pixels. A panel of this height fits on an A4 page below a caption. */
const MAX_PANEL_HEIGHT = 800;

/** Return an SVG element with `children` and with those `attributes` that are not undefined. */
export function createSvgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) if (attributes[name] !== undefined) element.setAttribute(name, attributes[name]);
  element.append(...children);
  return element;
}

export function createTooltip(text) {
  return createSvgElement("title", {}, text);
}

export function createLine(x1, y1, x2, y2, stroke, width) {
  return createSvgElement("line", { x1, y1, x2, y2, stroke, "stroke-width": width });
}

export function createRect(x, y, width, height, fill, ...children) {
  return createSvgElement("rect", { x, y, width, height, fill }, ...children);
}

export function createDot(cx, cy, fill, ...children) {
  return createSvgElement("circle", { cx, cy, r: 3.5, fill }, ...children);
}

/** Return a panel: the `nodes` of one SVG element, and its size in pixels. */
export function createPanel(width, height, nodes) {
  return { width, height: Math.ceil(height), nodes };
}

/** Return the `svg` element of a panel. */
export function renderPanel({ width, height, nodes }) {
  const element = createSvgElement("svg", {
    width,
    height,
    viewBox: `0 0 ${width} ${height}`,
    "font-family": FONT_FAMILY,
    "font-size": FONT_SIZE,
    fill: TEXT_COLOR,
    "text-rendering": "geometricPrecision",
  });
  for (const child of nodes) element.append(child);
  return element;
}

/**
 * Split `rows`, each with a `height`, into groups of about equal height that each fit one panel. The number of groups
 * is a multiple of `multiple`.
 */
export function splitRowsIntoPanels(rows, multiple = 1) {
  const total = rows.reduce((sum, row) => sum + row.height, 0);
  const panelCount = Math.ceil(total / MAX_PANEL_HEIGHT / multiple) * multiple;
  let cumulativeHeight = 0;
  const rowsByPanel = Map.groupBy(rows, (row) => {
    cumulativeHeight += row.height;
    return Math.floor(((cumulativeHeight - row.height / 2) / total) * panelCount);
  });
  return [...rowsByPanel.values()];
}
