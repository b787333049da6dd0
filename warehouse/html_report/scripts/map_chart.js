/** @file A scatter plot of labelled points, with the same scale on both axes. */

import { BLUE, GREEN, TEXT_COLOR, VERMILION } from "#report/colors.js";
import { computeExtent, computeTicks } from "#report/scales.js";
import { LINE_HEIGHT, createDot, createLine, createPanel, createSvgElement, createTooltip } from "#report/svg.js";
import { createCodeKey, createTextLines, measureText, measureWidestText, wrapText } from "#report/text_layout.js";

/**
 * Return a chart of `points`, each with `x`, `y`, `code`, `name`, and optionally `isSelected` or `isNeighbor`.
 * `unitName` labels the scale bar. Codes replace the names if those would take too much space.
 */
export function createMapChart(points, unitName) {
  return (width) => {
    const smallFont = { size: 11 };
    const plotHeight = Math.min(0.9 * width, 160 + 12 * points.length, 640);
    const measureLabelArea = (key) =>
      points.reduce((sum, point) => sum + measureText(point[key], smallFont) * LINE_HEIGHT, 0);
    const names = points.map((point) => point.name);
    const usesNames =
      measureLabelArea("name") < 0.09 * width * plotHeight && measureWidestText(names, smallFont) < width / 2;
    const key = usesNames ? "name" : "code";
    const height = Math.max(plotHeight, (4 * measureLabelArea(key)) / width);
    const [xRange, yRange] = ["x", "y"].map((axis) =>
      computeExtent(
        points.map((point) => point[axis]),
        0.01,
      ),
    );
    const unit = Math.max((xRange[1] - xRange[0]) / (width - 60), (yRange[1] - yRange[0]) / (height - 50));
    const dots = points.map((point) => ({
      ...point,
      x: width / 2 + (point.x - (xRange[0] + xRange[1]) / 2) / unit,
      y: height / 2 - (point.y - (yRange[0] + yRange[1]) / 2) / unit,
      lines: wrapText(point[key], width / 2, { ...smallFont, bold: point.isSelected }),
    }));
    const labels = positionLabels(dots, width);
    const bottom = Math.max(height, ...labels.map((label) => label.bottom + 2));
    const { value, text } = computeTicks([0, (unit * width) / 3], 3).at(-1);
    return [
      createPanel(width, bottom + 26, [
        createSvgElement("rect", { x: 0.5, y: 0.5, width: width - 1, height: bottom, fill: "none", stroke: "#d5dbe1" }),
        ...labels
          .filter((label) => label.hasLeaderLine)
          .map(({ point, end }) => createLine(point.x, point.y, end.x, end.y, "#aab3bd")),
        ...dots.map(({ x, y, name, isSelected, isNeighbor }) =>
          createDot(x, y, isSelected ? VERMILION : isNeighbor ? GREEN : BLUE, createTooltip(name)),
        ),
        ...labels.flatMap(({ point, left, right, top }) =>
          createTextLines(point.lines, (left + right) / 2, top, {
            ...smallFont,
            anchor: "middle",
            bold: point.isSelected,
          }),
        ),
        createLine(1, bottom + 14, 1 + value / unit, bottom + 14, TEXT_COLOR, 2),
        ...createTextLines([`${text} ${unitName}`], 8 + value / unit, bottom + 7),
      ]),
      ...createCodeKey(
        width,
        points.map((point) => [point[key], point.name]),
      ),
    ];
  };
}

/**
 * Return a bounding box for the label of each of `dots`, which overlaps no dot and no other label. A label is either
 * nearer to its dot than to any other, or has a leader line to it.
 */
function positionLabels(dots, width) {
  const occupiedBoxes = dots.map(({ x, y }) => ({ left: x - 4, right: x + 4, top: y - 4, bottom: y + 4 }));
  const findNearestPoint = (box, { x, y }) => ({
    x: Math.min(Math.max(x, box.left), box.right),
    y: Math.min(Math.max(y, box.top), box.bottom),
  });
  const measureDistance = (box, point) =>
    Math.hypot(findNearestPoint(box, point).x - point.x, findNearestPoint(box, point).y - point.y);
  const isFree = (box) =>
    box.left > 2 &&
    box.right < width - 2 &&
    box.top > 2 &&
    !occupiedBoxes.some(
      (other) => box.left < other.right && other.left < box.right && box.top < other.bottom && other.top < box.bottom,
    );

  function* generateCandidateBoxes(point, radius) {
    const [halfWidth, halfHeight] = [
      measureWidestText(point.lines, { size: 11, bold: point.isSelected }) / 2 + 1,
      point.lines.length * 7,
    ];
    const angleCount = radius < 8 ? 8 : 24;
    for (let step = 0; step < angleCount; step++) {
      const angle = (2 * Math.PI * step) / angleCount;
      const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
      const computeOffset = (component, halfSize) =>
        component * radius + halfSize * Math.max(-1, Math.min(1, 1.5 * component));
      const [x, y] = [point.x + computeOffset(cos, halfWidth), point.y + computeOffset(sin, halfHeight)];
      const box = { point, left: x - halfWidth, right: x + halfWidth, top: y - halfHeight, bottom: y + halfHeight };
      if (isFree(box)) yield box;
    }
  }

  const labels = [];
  const remainingDots = dots
    .toSorted((a, b) => b.isSelected - a.isSelected)
    .filter((point) => {
      const adjacentBox = [...generateCandidateBoxes(point, 6)].find((box) =>
        dots.every((other) => other === point || measureDistance(box, other) > measureDistance(box, point) + 3),
      );
      if (adjacentBox) [labels, occupiedBoxes].forEach((boxes) => boxes.push(adjacentBox));
      return !adjacentBox;
    });
  for (const point of remainingDots) {
    const sampleLeaderLine = (box) =>
      Array.from({ length: Math.floor(measureDistance(box, point) / 5) }, (_, i) => {
        const [end, fraction] = [findNearestPoint(box, point), (5 * (i + 1)) / measureDistance(box, point)];
        return { x: point.x + fraction * (end.x - point.x), y: point.y + fraction * (end.y - point.y) };
      });
    const countCrossings = (box) =>
      sampleLeaderLine(box).filter(({ x, y }) =>
        labels.some((other) => x > other.left && x < other.right && y > other.top && y < other.bottom),
      ).length;
    const candidates = [];
    for (let radius = 14; radius < 50 || !candidates.length; radius += 8) {
      candidates.push(...generateCandidateBoxes(point, radius));
    }
    const [{ box }] = candidates
      .map((candidate) => ({
        box: candidate,
        cost: measureDistance(candidate, point) + 30 * countCrossings(candidate),
      }))
      .sort((a, b) => a.cost - b.cost);
    labels.push({ ...box, hasLeaderLine: true, end: findNearestPoint(box, point) });
    occupiedBoxes.push(
      box,
      ...sampleLeaderLine(box)
        .slice(0, -1)
        .map(({ x, y }) => ({ left: x, right: x, top: y, bottom: y })),
    );
  }
  return labels;
}
