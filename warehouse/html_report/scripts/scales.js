/** @file Maps data values to positions on an axis. */

/** Return the linear function that maps the interval [low, high] to [from, to]. */
export function createLinearScale([low, high], [from, to]) {
  return (value) => from + ((value - low) / (high - low)) * (to - from);
}

/** Return the range of `values`, padded at each end by the fraction `margin` of its length, or by 1 if that is 0. */
export function computeExtent(values, margin = 0.05) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const padding = (high - low) * margin || 1;
  return [low - padding, high + padding];
}

/** Return the `value` and `text` of round tick marks that divide [low, high] into at most `maxStepCount` steps. */
export function computeTicks([low, high], maxStepCount) {
  const power = 10 ** Math.floor(Math.log10((high - low) / maxStepCount));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (factor * power) <= maxStepCount);
  const digits = Math.min(20, Math.max(0, -Math.floor(Math.log10(step) + 1e-9)));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step).map((value) => ({
    value,
    text: value
      .toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })
      .replace("-", "−"),
  }));
}
