/**
 * @file Tables of colored cells. Columns that do not fit the width continue in another panel, which repeats the row
 * names.
 */

import { HIGHLIGHT_COLOR, TEXT_COLOR, getContrastingColor } from "#report/colors.js";
import { FONT_SIZE, LINE_HEIGHT, createLine, createPanel, createRect, splitRowsIntoPanels } from "#report/svg.js";
import { createTextLines, measureText, measureWidestText, measureWidestWord, wrapText } from "#report/text_layout.js";

/**
 * Return a chart of cells. Each of `rows` has `name` and optionally `isSelected`. Each of `columns` has `group`, `name`
 * and `cells`, indexed by row. A cell has `text`, `fill` and `bold`.
 */
export function createCellChart(rows, columns) {
  return (width) => {
    const smallFont = { size: 11 };
    const nameWidth = Math.min(
      Math.max(...rows.map((row) => measureText(row.name, { bold: row.isSelected }))),
      0.36 * width,
    );
    const availableWidth = width - nameWidth - 8;
    const groups = [...Map.groupBy(columns, (column) => column.group).values()].map((group) =>
      group.map((column) => ({
        ...column,
        width: Math.min(
          availableWidth,
          8 +
            Math.max(
              measureWidestText(
                column.cells.map((cell) => cell?.text ?? ""),
                { ...smallFont, bold: true },
              ),
              Math.min(measureWidestWord([column.name], smallFont), 110),
              Math.min(measureWidestWord([column.group], { ...smallFont, bold: true }), 110) / group.length,
            ),
        ),
      })),
    );
    const sizedRows = rows.map((row, index) => {
      const lines = wrapText(row.name, nameWidth, { bold: row.isSelected });
      return { row, index, lines, height: lines.length * LINE_HEIGHT + (rows.length > 12 ? 2 : 8) };
    });
    return packColumns(groups, availableWidth).flatMap((block) => {
      const stretch = Math.min(1.7, availableWidth / sumWidths(block));
      let right = nameWidth + 8;
      const positionedColumns = block.map((column) => ({
        ...column,
        left: right,
        width: column.width * stretch,
        right: (right += column.width * stretch),
      }));
      return splitRowsIntoPanels(sizedRows).map((panelRows) =>
        drawCellPanel(width, panelRows, positionedColumns, nameWidth),
      );
    });
  };
}

function sumWidths(columns) {
  return columns.reduce((sum, column) => sum + column.width, 0);
}

/** Return blocks of columns no wider than `availableWidth`. A group is only split if it is too wide for any block. */
function packColumns(groups, availableWidth) {
  const blocks = [[]];
  for (const columnGroup of groups.flatMap((group) =>
    sumWidths(group) > availableWidth ? group.map((column) => [column]) : [group],
  )) {
    if (blocks.at(-1).length && sumWidths([...blocks.at(-1), ...columnGroup]) > availableWidth) blocks.push([]);
    blocks.at(-1).push(...columnGroup);
  }
  return blocks;
}

/** Return the panel with the headings of `columns` and their cells in `panelRows`. */
function drawCellPanel(width, panelRows, columns, nameWidth) {
  const nodes = [];
  let top = 0;
  const drawHeadings = (spans, style) => {
    const headingLines = spans.map(({ name, left, right }) => (name ? wrapText(name, right - left - 4, style) : []));
    top += LINE_HEIGHT * Math.max(...headingLines.map((lines) => lines.length));
    spans.forEach(({ left, right }, i) =>
      nodes.push(
        ...createTextLines(
          headingLines[i],
          (left + right) / 2,
          top - (headingLines[i].length * LINE_HEIGHT * style.size) / FONT_SIZE,
          { ...style, anchor: "middle" },
        ),
      ),
    );
    top += 3;
  };
  const groups = [...Map.groupBy(columns, (column) => column.group)].map(([name, group]) => ({
    name,
    left: group[0].left,
    right: group.at(-1).right,
  }));
  drawHeadings(groups, { size: 11, bold: true });
  nodes.push(
    ...groups
      .filter(({ name }) => name)
      .map(({ left, right }) => createLine(left + 3, top - 1, right - 3, top - 1, TEXT_COLOR)),
  );
  drawHeadings(columns, { size: 11 });
  for (const { row, index, lines, height } of panelRows) {
    if (row.isSelected) nodes.push(createRect(0, top, columns.at(-1).right, height, HIGHLIGHT_COLOR));
    nodes.push(
      ...createTextLines(lines, nameWidth + 1, top + (height - lines.length * LINE_HEIGHT) / 2, {
        anchor: "end",
        bold: row.isSelected,
      }),
    );
    for (const column of columns.filter(({ cells }) => cells[index])) {
      const { text, fill, bold } = column.cells[index];
      if (fill) nodes.push(createRect(column.left + 0.5, top + 0.5, column.width - 1, height - 1, fill));
      nodes.push(
        ...createTextLines([text], column.left + column.width / 2, top + height / 2 - 7, {
          size: 11,
          anchor: "middle",
          bold,
          fill: fill && getContrastingColor(fill),
        }),
      );
    }
    top += height;
  }
  return createPanel(width, top + 12, nodes);
}
