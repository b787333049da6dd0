/** @file Detects layout faults in the current document, which is a report or one of its SVG downloads. */

/** In pixels. */
const TOLERANCE = 0.5;

function isOverlapping(a, b) {
  return (
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > TOLERANCE &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > TOLERANCE
  );
}

function isWithin(inner, outer) {
  return (
    inner.left > outer.left - TOLERANCE &&
    inner.right < outer.right + TOLERANCE &&
    inner.top > outer.top - TOLERANCE &&
    inner.bottom < outer.bottom + TOLERANCE
  );
}

/** Return the text and the bounding box of each visible element under `root` that matches `selector`. */
function getTextBoxes(selector, root = document) {
  return [...root.querySelectorAll(selector)]
    .map((element) => [element.textContent, element.getBoundingClientRect()])
    .filter(([, box]) => box.width || box.height);
}

/** Return the distance from `box` to the center of the bounding box of a dot. */
function measureDistance(box, { x, y, width }) {
  return Math.hypot(
    Math.max(box.left - x - width / 2, x + width / 2 - box.right, 0),
    Math.max(box.top - y - width / 2, y + width / 2 - box.bottom, 0),
  );
}

function* findChartFaults(svg) {
  const [frame, textBoxes, name] = [svg.getBoundingClientRect(), getTextBoxes("text", svg), svg.closest("figure")?.id];
  if (frame.width < svg.width.baseVal.value - TOLERANCE) yield `${name} is scaled down`;
  if (document.body?.classList.contains("printing") && frame.height > 1000) yield `${name} is taller than a page`;
  if (/NaN|Infinity|undefined/.test(svg.outerHTML)) yield `${name} contains NaN, Infinity or undefined`;
  for (const [index, [text, box]] of textBoxes.entries()) {
    if (!isWithin(box, frame)) yield `${name}: ${text} is clipped`;
    for (const [otherText, otherBox] of textBoxes.slice(0, index)) {
      if (isOverlapping(box, otherBox)) yield `${name}: ${text} overlaps ${otherText}`;
    }
  }
}

/** A label must not cover a dot, and must be nearest to its own dot unless a leader line ends there. */
function* findMapFaults() {
  const [dots, leaderLines, labels] = ["circle", "line", "text"].map((tag) =>
    getTextBoxes(`#figure-map svg:first-child ${tag}`),
  );
  for (const [text, box] of labels) {
    if (dots.some(([, dot]) => isOverlapping(box, dot))) yield `map: ${text} covers a dot`;
    const labelledDot = dots.find(([name]) => name === text)?.[1];
    if (!labelledDot) continue;
    const hasNearerDot = dots.some(([, dot]) => measureDistance(box, dot) < measureDistance(box, labelledDot));
    const hasLeaderLine = leaderLines.some(([, line]) => measureDistance(line, labelledDot) < 1);
    if (hasNearerDot && !hasLeaderLine) yield `map: ${text} is nearer to another dot`;
  }
}

function* findPageFaults() {
  if (document.documentElement.scrollWidth > innerWidth) yield "the page is wider than the window";
  for (const [text, box] of getTextBoxes("h1, h2, h3, p, label, button, a, svg, .printing table")) {
    if (!isWithin(box, document.body.getBoundingClientRect())) yield `${text} is outside the page`;
  }
  yield* document.body.innerText.match(/.*(NaN|undefined|\bnull\b|\[object|[-−]0\.0+\b).*/g) ?? [];
}

/* exported findLayoutFaults */
/** Return a message for each text that is clipped, overlaps another, or displays a missing value or a negative zero. */
function findLayoutFaults() {
  const chartFaults = [...document.querySelectorAll("svg")].flatMap((svg) => [...findChartFaults(svg)]);
  return [...chartFaults, ...findMapFaults(), ...(document.body ? findPageFaults() : [])];
}
