// The window on the data, and the conversions between data and pixels.

const SIMILAR = 4; // axes whose ranges are within this factor share a scale, so right angles show

export class View {
  bounds = [-3, 3, -3, 3]; // what must stay in sight: left, right, bottom, top
  width = 1;
  height = 1;
  rem = 16; // the size of the type, in pixels
  flat = false; // one feature: the vertical axis is f(x)

  fit({ points, features }) {
    this.flat = features.length === 1;
    if (!points.length) return;
    const ranges = features.map((_, k) => points.map((point) => point.x[k]));
    const spans = ranges.map((values) => Math.max(...values) - Math.min(...values));
    const ends = ranges.flatMap((values, k) => {
      // A constant feature borrows its room from the other one, or from its own size.
      const pad = 0.14 * spans[k] || Math.max(...spans) / 2 || Math.abs(values[0]) || 1;
      return [Math.min(...values) - pad, Math.max(...values) + pad];
    });
    this.bounds = this.flat ? [...ends, -3.5, 3.5] : ends;
  }

  zoom(factor) {
    const [left, right, bottom, top] = this.bounds;
    this.bounds = [...stretch(left, right, factor), ...stretch(bottom, top, factor)];
  }

  // What is in sight: the bounds, widened to the plot's shape where the axes share a scale.
  get window() {
    const [left, right, bottom, top] = this.bounds;
    const shape = (right - left) / (top - bottom);
    if (this.flat || shape > SIMILAR || shape < 1 / SIMILAR) return this.bounds;
    const spare = this.width / this.height / shape;
    return [...stretch(left, right, Math.max(1, spare)), ...stretch(bottom, top, Math.max(1, 1 / spare))];
  }

  pixel([x, y = 0]) {
    const [left, right, bottom, top] = this.window;
    return [((x - left) / (right - left)) * this.width, ((top - y) / (top - bottom)) * this.height];
  }

  // The data under a pixel, in no more decimals than a pixel can tell apart.
  data([across, down]) {
    const [left, right, bottom, top] = this.window;
    const x = along(left, right, across, this.width);
    return this.flat ? [x] : [x, along(top, bottom, down, this.height)];
  }

  // A point moved by so many small steps each way, wherever it lies. A step is about 5 pixels.
  nudged(x, steps) {
    return x.map((value, axis) => {
      const step = this.#step(axis, 3);
      const moved = value + steps[axis] * step;
      if (!steps[axis]) return value;
      return Math.abs(moved) < 1e-6 * step ? 0 : Number(moved.toPrecision(14)); // without the sum's rounding
    });
  }

  // The least round number that spans so many pixels along axis 0 or 1.
  #step(axis, pixels) {
    const [low, high] = this.window.slice(2 * axis);
    const rough = ((high - low) * pixels) / (axis ? this.height : this.width);
    const unit = 10 ** Math.floor(Math.log10(rough));
    return unit * [1, 2, 5, 10].find((multiple) => multiple * unit >= rough);
  }

  // Round values along axis 0 or 1, at least 70 pixels apart.
  ticks(axis) {
    const [low, high] = this.window.slice(2 * axis);
    const step = this.#step(axis, 70);
    const first = Math.ceil(low / step);
    return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
  }
}

function stretch(low, high, factor) {
  const more = ((high - low) * (factor - 1)) / 2;
  return [low - more, high + more];
}

function along(from, to, pixel, pixels) {
  const value = from + ((to - from) * Math.min(Math.max(pixel, 0), pixels)) / pixels;
  const power = Math.floor(Math.log10(Math.abs(to - from) / pixels));
  return Number(`${Math.round(value / 10 ** power)}e${power}`);
}
