/** @file Line charts whose series are labelled at their right end. */

import { GRID_COLOR, TEXT_COLOR, interpolateColor } from "#report/colors.js";
import { computeExtent, computeTicks, createLinearScale } from "#report/scales.js";
import { LINE_HEIGHT, createDot, createLine, createPanel, createSvgElement, createTooltip } from "#report/svg.js";
import {
  createCodeKey,
  createTextLines,
  measureText,
  measureWidestText,
  measureWidestWord,
  wrapText,
} from "#report/text_layout.js";

/**
 * Return a line chart. Each of `steps`, the values of the horizontal axis, has a `name`, and a `position` unless they
 * are evenly spaced. Each of `series` has `name`, `color` and `points`, indexed by step. A point has `value`, and
 * optionally `low`, `high`, `valueLabel` and `hasRing`. `intervalStyle` draws `low` and `high` as a "band" or a
 * "whisker".
 */
export function createLineChart(steps, series, { title, xTitle, range, intervalStyle }) {
  return (width) => {
    const points = series.flatMap((line) => line.points.filter(Boolean));
    const yRange =
      range ??
      computeExtent(
        points.flatMap(({ value, low, high }) => [low ?? value, high ?? value]),
        0.12,
      );
    const yTicks = computeTicks(yRange, 7);
    const titles = wrapText(title, width);
    const endWidth = Math.min(measureWidestText(series.map((line) => line.name ?? "")), 0.34 * width);
    const labelledSeries = series
      .filter((line) => line.name)
      .map((line) => ({ ...line, lines: wrapText(line.name, endWidth) }));
    const top = titles.length * LINE_HEIGHT + 10;
    const bottom =
      top +
      Math.max(
        220,
        labelledSeries.reduce((sum, { lines }) => sum + lines.length * LINE_HEIGHT + 3, 0),
      );
    const [left, right] = [
      measureWidestText(yTicks.map((tick) => tick.text)) + 6,
      width - endWidth - (labelledSeries.length ? 14 : 0),
    ];
    const y = createLinearScale(yRange, [bottom, top]);

    const positions = steps.map((step, i) => step.position ?? i);
    const minStepDistance = Math.min(
      ...positions.slice(1).map((stepPosition, i) => stepPosition - positions[i]),
      positions.at(-1) - positions[0] || 1,
    );
    const toX = createLinearScale(
      [positions[0] - minStepDistance / 2, positions.at(-1) + minStepDistance / 2],
      [left, right],
    );
    const [xs, stepWidth] = [positions.map(toX), toX(minStepDistance) - toX(0)];
    // If the step names do not fit, a numeric axis skips labels, and a categorical axis uses letters with a key.
    const isCrowded = measureWidestWord(steps.map((step) => step.name)) > stepWidth - 4;
    const usesLetters = isCrowded && steps[0].position === undefined;
    const names = steps.map((step, i) => (usesLetters ? (i + 10).toString(36).toUpperCase() : step.name));
    const labelStride = isCrowded ? Math.ceil((measureWidestText(names) + 4) / stepWidth) : 1;
    const labels = names.map((name, i) =>
      i % labelStride || (xs[i] + measureText(name) / 2 > width && isCrowded)
        ? []
        : wrapText(name, labelStride * stepWidth - 4),
    );
    const axisBottom = bottom + 4 + LINE_HEIGHT * Math.max(...labels.map((lines) => lines.length));

    const formatPoints = (pairs) => pairs.map(([i, value]) => `${xs[i]},${y(value)}`).join(" ");
    const getDefinedPoints = (line) => [...line.points.entries()].filter(([, point]) => point);
    const intervalNodes = series.flatMap((line) => {
      const [lows, highs] = ["low", "high"].map((end) => getDefinedPoints(line).map(([i, point]) => [i, point[end]]));
      if (intervalStyle === "band" && steps.length > 1) {
        return [
          createSvgElement("polygon", {
            points: formatPoints([...lows, ...highs.reverse()]),
            fill: line.color,
            opacity: 0.09,
          }),
        ];
      }
      return intervalStyle
        ? lows.map(([i, low], index) => createLine(xs[i], y(low), xs[i], y(highs[index][1]), line.color, 2))
        : [];
    });
    const marks = series.flatMap((line) => [
      createSvgElement("polyline", {
        points: formatPoints(getDefinedPoints(line).map(([i, point]) => [i, point.value])),
        fill: "none",
        stroke: line.color,
        "stroke-width": 1.8,
      }),
      ...getDefinedPoints(line).flatMap(([i, { value, high, valueLabel, hasRing }]) => [
        createDot(xs[i], y(value), line.color, createTooltip(`${steps[i].name}: ${value}`)),
        ...(hasRing
          ? [
              createSvgElement("circle", {
                cx: xs[i],
                cy: y(value),
                r: 7.5,
                fill: "none",
                stroke: line.color,
                "stroke-width": 2,
              }),
            ]
          : []),
        ...(valueLabel && measureWidestText(points.map((point) => point.valueLabel)) < stepWidth
          ? createTextLines([valueLabel], xs[i], y(high) - LINE_HEIGHT - 2, { anchor: "middle" })
          : []),
      ]),
    ]);
    const endLabels = separateLabels(
      labelledSeries.map((line) => {
        const [i, point] = getDefinedPoints(line).at(-1);
        return { ...line, anchorPoint: [xs[i], y(point.value)], height: line.lines.length * LINE_HEIGHT + 3 };
      }),
      top,
      bottom,
    ).flatMap(({ anchorPoint, position, height, lines, color }) => [
      createSvgElement("line", {
        x1: anchorPoint[0],
        y1: anchorPoint[1],
        x2: right + 11,
        y2: position + height / 2,
        stroke: color,
        "stroke-dasharray": "2 2",
      }),
      ...createTextLines(lines, right + 14, position + 1.5, { fill: interpolateColor(color, TEXT_COLOR, 0.25) }),
    ]);
    return [
      createPanel(width, axisBottom + (xTitle ? LINE_HEIGHT : 0) + 6, [
        ...createTextLines(titles, 0, 0),
        ...yTicks.flatMap(({ value, text }) => [
          createLine(left, y(value), right, y(value), GRID_COLOR),
          ...createTextLines([text], left - 5, y(value) - LINE_HEIGHT / 2, { anchor: "end" }),
        ]),
        ...labels.flatMap((lines, i) => createTextLines(lines, xs[i], bottom + 8, { anchor: "middle" })),
        ...(xTitle ? createTextLines([xTitle], (left + right) / 2, axisBottom + 5, { anchor: "middle" }) : []),
        ...intervalNodes,
        ...marks,
        ...endLabels,
      ]),
      ...createCodeKey(
        width,
        steps.map((step, i) => [names[i], step.name]),
      ),
    ];
  };
}

/**
 * Set the `position` of each label as near to its `anchorPoint` as is possible without overlap, between `top` and
 * `bottom`.
 */
function separateLabels(labels, top, bottom) {
  const sortedLabels = labels.toSorted((a, b) => a.anchorPoint[1] - b.anchorPoint[1]);
  let minPosition = top;
  for (const label of sortedLabels) {
    label.position = Math.max(minPosition, label.anchorPoint[1] - label.height / 2);
    minPosition = label.position + label.height;
  }
  let maxPosition = bottom;
  for (const label of sortedLabels.toReversed()) {
    label.position = Math.min(label.position, maxPosition - label.height);
    maxPosition = label.position;
  }
  return sortedLabels;
}
