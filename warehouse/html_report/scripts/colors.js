/** @file Defines the palette and computes colors. Every color is a string of the form "#rrggbb". */

/** Four colors of the Okabe-Ito palette, which readers with color vision deficiency can distinguish. */
export const [BLUE, VERMILION, GREEN, ORANGE] = ["#0072b2", "#d55e00", "#009e73", "#e69f00"];

export const GREY = "#7d8791";
export const TEXT_COLOR = "#1d2733";
export const GRID_COLOR = "#e6eaee";
export const HIGHLIGHT_COLOR = "#fdeee2";

/** Consecutive colors differ in hue. If there are more series than colors, their labels still distinguish them. */
export const SERIES_COLORS = [
  BLUE,
  VERMILION,
  GREEN,
  "#8e44ad",
  "#b07d00",
  "#00a3c4",
  "#c2185b",
  "#5d7a00",
  "#303f9f",
  "#8d5524",
  "#e0619e",
  "#444444",
];

function parseRgb(color) {
  return [1, 3, 5].map((offset) => parseInt(color.slice(offset, offset + 2), 16));
}

/** Return the color at `fraction` (0 to 1) of the way between the colors `from` and `to`. */
export function interpolateColor(from, to, fraction) {
  return `#${parseRgb(from)
    .map((value, i) =>
      Math.round(value + fraction * (parseRgb(to)[i] - value))
        .toString(16)
        .padStart(2, "0"),
    )
    .join("")}`;
}

/** Return a text color that is legible on the background `color`. */
export function getContrastingColor(color) {
  return parseRgb(color).reduce((sum, value, i) => sum + value * [0.3, 0.59, 0.11][i], 0) < 135
    ? "#ffffff"
    : TEXT_COLOR;
}
