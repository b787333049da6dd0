/** @file Charts with one row per name, marks on a common axis, and a value label at the end of each row. */

import { BLUE, GREY, GRID_COLOR, HIGHLIGHT_COLOR, TEXT_COLOR, getContrastingColor } from "#report/colors.js";
import { FixedDecimal } from "#report/data.js";
import { formatEstimate, formatInteger } from "#report/format.js";
import { computeExtent, computeTicks, createLinearScale } from "#report/scales.js";
import {
  LINE_HEIGHT,
  createDot,
  createLine,
  createPanel,
  createRect,
  createTooltip,
  splitRowsIntoPanels,
} from "#report/svg.js";
import { createLegend, createTextLines, measureText, measureWidestText, wrapText } from "#report/text_layout.js";

export const MAX_ROWS_PER_COLUMN = 46;

/**
 * Return the panels of a row chart. Each of `rows` has `name`, `valueLabel` and optionally `isSelected`.
 * `drawMarks(row, x, y)` returns a row's nodes, given the horizontal scale and the row's vertical center.
 */
function drawRowPanels(width, rows, { range, title, reference, drawMarks, isInteger }) {
  const columnCount = width >= 760 && rows.length > MAX_ROWS_PER_COLUMN ? 2 : 1;
  const [panelWidth, gutter] = [Math.floor(width / columnCount), columnCount > 1 ? 20 : 0];
  const valueLabels = rows.map((row) => row.valueLabel);
  const valueWidth = measureWidestText(valueLabels, { bold: true }) + 8;
  const nameWidth = Math.min(
    Math.max(...rows.map((row) => measureText(row.name, { bold: row.isSelected }))),
    0.48 * (panelWidth - gutter - valueWidth),
  );
  const [left, right] = [Math.max(nameWidth + 10, 24), panelWidth - gutter - valueWidth - 6];
  const x = createLinearScale(range, [left, right]);
  const tickSpacing = measureWidestText(computeTicks(range, 6).map((tick) => tick.text)) + 24;
  const axis = computeTicks(range, Math.min(10, Math.max(2, (right - left) / tickSpacing)))
    .filter(({ value }) => !isInteger || Number.isInteger(value))
    .map((tick) => (isInteger ? { ...tick, text: formatInteger(tick.value) } : tick));
  const titles = wrapText(title, panelWidth - gutter);
  const titleX = Math.min(
    Math.max((left + right) / 2, measureWidestText(titles) / 2),
    panelWidth - gutter - measureWidestText(titles) / 2,
  );
  const sizedRows = rows.map((row) => {
    const lines = wrapText(row.name, nameWidth, { bold: row.isSelected });
    return { row, lines, height: lines.length * LINE_HEIGHT + (rows.length > 12 ? 2 : 8) };
  });
  return splitRowsIntoPanels(sizedRows, columnCount).map((panelRows) => {
    const bottom = panelRows.reduce((sum, { height }) => sum + height, 0);
    const [bands, nodes] = [[], []];
    let top = 0;
    for (const { row, lines, height } of panelRows) {
      const [middle, bold] = [top + height / 2, row.isSelected];
      bands.push(
        bold
          ? createRect(0, top, panelWidth - gutter, height, HIGHLIGHT_COLOR)
          : createLine(left, middle, right, middle, "#f1f3f5"),
      );
      nodes.push(
        ...createTextLines(lines, left - 10, middle - (lines.length * LINE_HEIGHT) / 2, { anchor: "end", bold }),
        ...drawMarks(row, x, middle),
        ...createTextLines([row.valueLabel], panelWidth - gutter - 2, middle - LINE_HEIGHT / 2, {
          anchor: "end",
          bold,
        }),
      );
      top += height;
    }
    return createPanel(panelWidth, bottom + 10 + LINE_HEIGHT * (1 + titles.length), [
      ...bands,
      ...axis.flatMap(({ value, text }) => [
        createLine(x(value), 0, x(value), bottom + 3, GRID_COLOR),
        ...createTextLines([text], x(value), bottom + 4, { anchor: "middle" }),
      ]),
      ...(reference === undefined ? [] : [createLine(x(reference), 0, x(reference), bottom, TEXT_COLOR)]),
      ...nodes,
      ...createTextLines(titles, titleX, bottom + 5 + LINE_HEIGHT, { anchor: "middle" }),
    ]);
  });
}

/**
 * Return a chart of estimates with their confidence intervals. Each of `rows` has `name`, `estimate`, `se`, `low` and
 * `high`. If `is_significant` is true the row gets an asterisk, and if it is false the row is grey. `reference` is the
 * value of a vertical line, `isInteger` restricts the ticks to integers, and `lowerBound` clips the intervals.
 */
export function createIntervalChart(rows, { title, reference, isInteger, lowerBound = -Infinity }) {
  return (width) =>
    drawRowPanels(
      width,
      rows.map((row) => ({
        ...row,
        valueLabel: row.valueLabel ?? formatEstimate(row) + (row.is_significant ? "*" : ""),
      })),
      {
        title,
        reference,
        isInteger,
        range: computeExtent([
          ...rows.flatMap((row) => [Math.max(lowerBound, row.low), row.high]),
          ...(reference === undefined ? [] : [reference]),
        ]),
        drawMarks(row, x, y) {
          const color = row.is_significant === false ? GREY : BLUE;
          return [
            createLine(x(Math.max(lowerBound, row.low)), y, x(row.high), y, color, 2),
            createDot(x(row.estimate), y, color),
          ];
        },
      },
    );
}

/** Return a bar chart of `rows`, each with `name`, `value` and optionally `color`. */
export function createBarChart(rows, { title, range }) {
  return (width) =>
    drawRowPanels(
      width,
      rows.map((row) => ({ ...row, valueLabel: `${row.value}` })),
      {
        title,
        range: range ?? [0, Math.max(...rows.map((row) => row.value)) || 1],
        drawMarks: ({ value, color = BLUE }, x, y) => [
          createRect(x(Math.min(0, value)), y - 5, Math.abs(x(value) - x(0)), 10, color),
        ],
      },
    );
}

/**
 * Return a chart of bars that are stacked to 100%. `segments` are pairs of a name and a color. Each of `rows` has
 * `name`, `valueLabel`, and `shares` with one value per segment.
 */
export function createStackedBarChart(rows, segments, title) {
  return (width) => [
    createLegend(width, segments),
    ...drawRowPanels(width, rows, {
      title,
      range: [0, 100],
      drawMarks({ shares }, x, y) {
        const total = shares.reduce((sum, share) => sum + (share ?? 0), 0);
        let cumulativeShare = 0;
        return segments.flatMap(([name, color], index) => {
          const share = shares[index];
          if (!(share > 0)) return [];
          const [from, to] = [cumulativeShare, (cumulativeShare += share)].map((sum) => x((100 * sum) / total));
          const text = share instanceof FixedDecimal ? `${share}` : formatInteger(share);
          const hasSpaceForLabel = measureText(text, { size: 10 }) + 2 < to - from;
          return [
            createRect(from, y - 7, to - from, 14, color, createTooltip(`${name}: ${text}`)),
            ...(hasSpaceForLabel
              ? createTextLines([text], (from + to) / 2, y - 6, {
                  size: 10,
                  anchor: "middle",
                  fill: getContrastingColor(color),
                })
              : []),
          ];
        });
      },
    }),
  ];
}
