// Drawing the plot. Every curve and number in it comes from the server's frame.

import { $, fill, svg } from "./dom.js";
import { short } from "./numbers.js";

// The directions in which a label is tried around its ring, in order.
const WAYS = [[1, 0], [-1, 0], [0, -1], [0, 1], [0.9, -0.9], [-0.9, 0.9], [0.9, 0.9], [-0.9, -0.9]];

const circle = (kind, [cx, cy], r) => svg("circle", { class: kind, cx, cy, r });
const square = (kind, [x, y], half) =>
  svg("rect", { class: kind, x: x - half, y: y - half, width: 2 * half, height: 2 * half });

export function drawAxes(view, features) {
  const { width, height } = view;
  const em = view.rem;
  const nodes = [];
  for (const tick of view.ticks(0)) {
    const [x] = view.pixel([tick]);
    nodes.push(svg("line", { x1: x, x2: x, y2: height }));
    if (x < 2 * em || x > width - em) continue;
    nodes.push(svg("text", { x, y: height - 0.4 * em, "text-anchor": "middle" }, short(tick, 12)));
  }
  for (const tick of view.ticks(1)) {
    const [, y] = view.pixel([0, tick]);
    nodes.push(svg("line", { x2: width, y1: y, y2: y }));
    if (y < 2.2 * em || y > height - 2 * em) continue;
    nodes.push(svg("text", { x: 0.4 * em, y: y + 0.3 * em }, short(tick, 12)));
  }
  const corner = { x: width - 0.5 * em, y: height - 1.6 * em, "text-anchor": "end" };
  nodes.push(svg("text", corner, `${features[0]} →`));
  nodes.push(svg("text", { x: 0.4 * em, y: 1.2 * em }, `↑ ${features[1] ?? "f(x)"}`));
  $("axes").replaceChildren(...nodes);
}

export function drawShapes(view, { shapes = {} }) {
  $("shapes").setAttribute("transform", `scale(${view.width} ${view.height})`);
  $("negative").setAttribute("visibility", "positive" in shapes ? "visible" : "hidden");
  for (const path of $("shapes").querySelectorAll("[data-shape]")) {
    path.setAttribute("d", shapes[path.dataset.shape] ?? "");
  }
}

// `frame.points` are the points as they were sent, so a ring never lands on another row.
export function drawPoints(view, points, frame, selected) {
  const r = Math.min(0.36 * view.rem, view.width / 85);
  const markers = points.map((point) => {
    const [x, y] = view.pixel(point.x);
    return point.y > 0
      ? svg("path", { class: "point positive", d: `M${x},${y - 1.3 * r}l${1.15 * r},${2 * r}h${-2.3 * r}z` })
      : circle("point", [x, y], r);
  });
  fill($("points"), markers);
  const nodes = [];
  // Where each of the frame's points is by now, unless it has been deleted.
  const now = new Map(points.map((point) => [point.row, view.pixel(point.x)]));
  const places = frame.points.map((point) => now.get(point.row));
  const rings = ringsOf(places, frame, r);
  for (const { at, x, y, radius } of rings) {
    if (frame.bounded?.includes(at)) nodes.push(square("ring bounded", [x, y], 1.8 * r));
    else nodes.push(circle("ring", [x, y], radius));
  }
  for (const at of frame.step?.pair ?? []) {
    if (places[at]) nodes.push(circle("pair", places[at], 3.4 * r));
  }
  if (frame.shapes?.common) {
    const [x, y] = frame.shapes.common;
    const d = `M${x * view.width - r},${y * view.height - r}l${2 * r},${2 * r}m0,${-2 * r}l${-2 * r},${2 * r}`;
    nodes.push(svg("path", { class: "common", d }));
  }
  if (selected) nodes.push(circle("cursor", view.pixel(selected.x), 3.2 * r));
  fill($("rings"), nodes);
  fill($("labels"), $("numbers").checked ? labels(view, points, rings, frame) : []);
}

function ringsOf(places, { weights = [], ringed }, r) {
  const largest = Math.max(...weights.map(Math.abs));
  return (ringed ?? [])
    .filter((at) => places[at])
    .map((at) => {
      const [[x, y], weight] = [places[at], weights[at]];
      return { at, x, y, weight, radius: r * (1.6 + 0.9 * Math.sqrt(Math.abs(weight) / largest)) };
    });
}

// Each number takes the first free place around its ring, the largest first. It is left out if
// there is none, or if its square already says α = C.
function labels(view, points, rings, { bounded = [] }) {
  const em = 0.85 * view.rem;
  const box = (x, y, across, down = across) => ({ x, y, across, down }); // a centre, and half sides
  const taken = points.map((point) => box(...view.pixel(point.x), 0.45 * em));
  taken.push(...rings.map(({ x, y, radius }) => box(x, y, 0.8 * radius)));
  const clear = (a) =>
    Math.min(a.x - a.across, view.width - a.x - a.across, a.y - em, view.height - a.y - em) > 0 &&
    taken.every((b) => Math.abs(a.x - b.x) >= a.across + b.across || Math.abs(a.y - b.y) >= a.down + b.down);
  return rings
    .filter(({ at }) => !bounded.includes(at))
    .sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight))
    .slice(0, 30)
    .flatMap(({ x, y, radius, weight }) => {
      const text = short(weight);
      const [across, down] = [0.32 * em * text.length, 0.55 * em];
      const place = WAYS
        .map(([u, v]) => box(x + u * (radius + across + 2), y + v * (radius + down + 2), across, down))
        .find(clear);
      if (!place) return [];
      taken.push(place);
      return [svg("text", { x: place.x, y: place.y + 0.35 * em, "text-anchor": "middle" }, text)];
    });
}
