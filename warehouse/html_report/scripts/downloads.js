/** @file Exports a figure to the clipboard or a file. Each file states its subject, and each image also its source. */

import { FixedDecimal, REPORT_DATA } from "#report/data.js";
import { isSimulated } from "#report/labels.js";
import { createPanel, createRect, createSvgElement, createTooltip, renderPanel } from "#report/svg.js";
import { createParagraph } from "#report/text_layout.js";

function describeSource({ subject }) {
  return `${isSimulated(subject.survey) ? "Simulated data: no real student or country is in them. " : ""}Computed by ${REPORT_DATA.source}.`;
}

/** Download `blob` under a file name that consists of the figure's subject, its id and `extension`. */
function downloadBlob(figure, extension, blob) {
  const name = [...figure.subject.fileNameParts, figure.id]
    .join("-")
    .replace(/[^\p{L}\p{N}_]+/gu, "-")
    .slice(0, 150);
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(blob),
    download: `${name}.${extension}`,
  });
  link.click();
}

/** Return an SVG blob of the chart with its title and notes, at a fixed width that suits print. */
function createStandaloneSvg(figure) {
  const [width, margin] = [figure.isWide ? 1000 : 620, 14];
  const panels = [
    createParagraph(width, figure.title, { size: 16, bold: true }),
    createParagraph(width, figure.subject.subtitle, { size: 13 }),
    createPanel(width, 6, []),
    ...figure.chart(width),
    createPanel(width, 8, []),
    ...[figure.description, ...figure.glossary, figure.method, describeSource(figure)].map((text) =>
      createParagraph(width, text, { size: 11 }),
    ),
  ];
  let [x, y, bottom] = [0, 0, 0];
  const groups = panels.map((panel) => {
    if (x + panel.width > width) [x, y] = [0, bottom];
    const group = createSvgElement("g", { transform: `translate(${margin + x} ${margin + y})` }, ...panel.nodes);
    [x, bottom] = [x + panel.width, Math.max(bottom, y + panel.height)];
    return group;
  });
  const svg = renderPanel(
    createPanel(width + 2 * margin, bottom + 2 * margin, [
      createTooltip(figure.title),
      createRect(0, 0, "100%", "100%", "#ffffff"),
      ...groups,
    ]),
  );
  return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
}

async function downloadPng(figure) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(createStandaloneSvg(figure)) });
  await image.decode();
  const zoom = Math.min(2, 16000 / image.height); // Browsers limit the height of a canvas.
  const canvas = new OffscreenCanvas(zoom * image.width, zoom * image.height);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  downloadBlob(figure, "png", await canvas.convertToBlob());
}

/**
 * Return `value` as a CSV field. Text that a spreadsheet would evaluate gets a leading apostrophe, as in `ilsa export`.
 */
function formatCsvField(value) {
  if (value instanceof FixedDecimal) return value.asciiText;
  if (typeof value !== "string") return `${value ?? ""}`;
  const escapedText = /^\s*[-=+@]/.test(value) && !/^[-+]?\d+(\.\d+)?$/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(escapedText) ? `"${escapedText.replaceAll('"', '""')}"` : escapedText;
}

/** Return the figure's table as delimited text, preceded by a column for each entry of `constants`. */
function formatDelimitedTable(figure, separator, constants = {}) {
  const { columns, rows } = figure.table;
  const allColumns = [
    ...Object.entries(constants)
      .filter(([name]) => !(name in columns))
      .map(([name, value]) => [name, () => value]),
    ...Object.entries(columns),
  ];
  return [allColumns.map(([name]) => name), ...rows.map((row) => allColumns.map(([, getValue]) => getValue(row)))]
    .map((cells) => `${cells.map(formatCsvField).join(separator)}\r\n`)
    .join("");
}

/**
 * Copy the figure's table. This uses the copy event, because navigator.clipboard is undefined on a page without TLS.
 */
function copyTable(figure) {
  document.addEventListener(
    "copy",
    (event) => {
      event.clipboardData.setData("text/plain", formatDelimitedTable(figure, "\t"));
      event.preventDefault();
    },
    { once: true },
  );
  document.execCommand("copy");
}

/** The export functions of a figure, by the label of their button. */
export const EXPORT_ACTIONS = {
  Copy: copyTable,
  CSV: (figure) =>
    downloadBlob(
      figure,
      "csv",
      new Blob(["\ufeff", formatDelimitedTable(figure, ",", figure.subject.attributes)], { type: "text/csv" }),
    ),
  SVG: (figure) => downloadBlob(figure, "svg", createStandaloneSvg(figure)),
  PNG: downloadPng,
};
