/**
 * @file Measures and wraps text before it is positioned, so that no text is clipped or overlaps. Widths are in pixels.
 * A `style` may have `size`, `bold`, `anchor` and `fill`.
 */

import { FONT_FAMILY, FONT_SIZE, LINE_HEIGHT, createPanel, createRect, createSvgElement } from "#report/svg.js";

const measuringContext = document.createElement("canvas").getContext("2d");
const textWidthCache = new Map();

/** Return the width of `text` in the font size and weight of the style. */
export function measureText(text, { size = FONT_SIZE, bold = false } = {}) {
  const font = `${bold ? "bold " : ""}${size}px ${FONT_FAMILY}`;
  if (!textWidthCache.has(font + text)) {
    Object.assign(measuringContext, { font, textRendering: "geometricPrecision" });
    textWidthCache.set(font + text, Math.ceil(measuringContext.measureText(text).width) + 1);
  }
  return textWidthCache.get(font + text);
}

export function measureWidestText(texts, style) {
  return texts.reduce((maxWidth, text) => Math.max(maxWidth, measureText(text, style)), 0);
}

export function measureWidestWord(texts, style) {
  return measureWidestText(
    texts.flatMap((text) => text.split(" ")),
    style,
  );
}

/** Return `text` as lines no wider than `width`. A word is only broken if it is wider than `width` by itself. */
export function wrapText(text, width, style) {
  const lines = [""];
  for (const word of text.split(/[ \t\r\n]+/)) {
    const fragments = measureText(word, style) > width ? [...word] : [word];
    fragments.forEach((fragment, i) => {
      const extendedLine = lines.at(-1) + (i || !lines.at(-1) ? "" : " ") + fragment;
      if (measureText(extendedLine, style) <= width || !lines.at(-1)) lines[lines.length - 1] = extendedLine;
      else lines.push(fragment);
    });
  }
  return lines;
}

/** Return a `text` element for each of `lines`. `y` is the top of the first line. */
export function createTextLines(lines, x, y, { size, bold, anchor, fill } = {}) {
  const style = { "font-size": size, "font-weight": bold ? "bold" : undefined, "text-anchor": anchor, fill };
  return lines.map((text, i) =>
    createSvgElement(
      "text",
      { x, y: y + ((i + 0.78) * LINE_HEIGHT * (size ?? FONT_SIZE)) / FONT_SIZE, ...style },
      text,
    ),
  );
}

/** Return a panel with `text` wrapped to `width`. */
export function createParagraph(width, text, style = {}) {
  const lines = wrapText(text, width, style);
  return createPanel(
    width,
    (lines.length * LINE_HEIGHT * (style.size ?? FONT_SIZE)) / FONT_SIZE + 5,
    createTextLines(lines, 0, 0, style),
  );
}

/** Return a list of one panel that explains `pairs` of a code and a name, or of none if each code equals its name. */
export function createCodeKey(width, pairs) {
  const text = pairs
    .filter(([code, name]) => code !== name)
    .map(([code, name]) => `${code}\u00a0${name}`)
    .join(" · ");
  return text ? [createParagraph(width, text, { size: 11 })] : [];
}

/** Return a panel with a swatch for each of `entries`, which are pairs of a name and a color. */
export function createLegend(width, entries) {
  let [x, y, bottom] = [0, 0, 0];
  const nodes = entries.flatMap(([name, color]) => {
    const lines = wrapText(name, width - 16);
    if (x + 16 + measureWidestText(lines) > width) [x, y] = [0, bottom];
    const entryNodes = [createRect(x, y + 2, 11, 11, color), ...createTextLines(lines, x + 16, y)];
    [x, bottom] = [x + 30 + measureWidestText(lines), Math.max(bottom, y + lines.length * LINE_HEIGHT + 2)];
    return entryNodes;
  });
  return createPanel(width, bottom + 6, nodes);
}
