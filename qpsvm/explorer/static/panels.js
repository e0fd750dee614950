// The text and tables beside the plot.

import { $, fill, html, say } from "./dom.js";
import { short } from "./numbers.js";

const MARKS = { optimal: "✓", repaired: "↻", faulty: "✗", inaccurate: "≈", infeasible: "∅", nonconvex: "∩" };
const LEGENDS = {
  α: "Solid line: f = 0. Dashed: f = ±1. Rings: 0 < α < C, growing with α. Squares: α = C.",
  λ: "Not separable: weighted by λ, the ringed points of either class average to one and the same point in feature space.",
  d: "Not convex: moving α by the weights d (the largest are ringed) keeps Σαᵢyᵢ = 0, and the objective curves the wrong way.",
};

function fillTable(table, header, rows) {
  const cell = (content) => (content instanceof Node ? content : html("td", {}, content));
  const top = html("tr", {}, ...header.map((name) => html("th", { scope: "col" }, name)));
  fill(table, rows.length ? [top, ...rows.map((row) => html("tr", {}, ...row.map(cell)))] : []);
}

function badge(id, state) {
  if ($(id).dataset.state === state) return; // a screen reader announces every change
  for (const node of document.querySelectorAll(`[data-badge=${id}]`)) {
    node.dataset.state = node.textContent = state;
  }
}

const tiny = (value, digits = 1) => (value === null ? "∞" : value ? value.toExponential(digits).replace("-", "−") : "0");

export function showRun(frame, data) {
  badge("status", frame.status ?? "");
  say("sentence", frame.sentence);
  const facts = frame.summary?.slice(0, -1).replaceAll("-", "−").replace("inf", "∞").split("; ") ?? [];
  fill($("summary"), facts.map((fact) => html("li", {}, fact.replace("Obj", "obj"))));
  say("legend", LEGENDS[frame.symbol] ?? frame.sentence);
  const kernel = frame.kernel ? `; K(x, z) = ${frame.kernel}` : "";
  say("title", `${data.name}, n = ${data.points.length}${kernel}`);
  const conditions = (frame.conditions ?? []).map(({ name, value, state }) => {
    const shown = frame.exact ? "holds" : state;
    return [name, tiny(value), html("td", { "data-state": shown }, shown)];
  });
  fillTable($("kkt"), ["KKT condition", "residual", "state"], conditions);
  showVectors(frame, data);
}

export function showVectors({ weights = [], symbol, points, roles, support }, { classes }) {
  say("support", support ?? "The witness, row by row");
  $("listing").parentNode.hidden = !weights.length;
  if (!$("listing").open) return;
  const rows = weights.flatMap((weight, at) =>
    weight ? [[points[at].row, classes[+(points[at].y > 0)], short(weight, 5), roles?.[at] ?? ""]] : [],
  );
  fillTable($("vectors"), ["row", "class", symbol, roles ? "role" : ""], rows);
}

export function showPoint(point, frame, { classes }) {
  const at = frame.points.findIndex(({ row }) => row === point?.row);
  const facts = point ? [`Row ${point.row}, class ${classes[+(point.y > 0)]}`] : [];
  if (at >= 0 && frame.weights) facts.push(`${frame.symbol} = ${short(frame.weights[at], 5)}`);
  if (at >= 0 && frame.roles) facts.push(`y·f(x) = ${short(frame.margins[at], 5)}`, frame.roles[at]);
  say("about", facts.join("; ") || "Click or tap the plot to add a point. Drag one to move it.");
}

// Without `runs` the grid is blank, so that an old verdict is never on show.
export function showVerdict({ verdict, sentence = "", runs = [] }, { formulations, backends }) {
  badge("verdict", verdict ?? (sentence ? "" : "checking…"));
  const rows = Object.keys(formulations).map((name) => [
    name,
    ...backends.map((backend) => {
      const run = runs.find((r) => r.formulation === name && r.backend === backend);
      if (!run) return "·";
      const mark = MARKS[run.status] ?? "–";
      const title = run.note ? `${run.status}: ${run.note}` : run.status;
      const cell = html("td", { "data-state": run.status, title, "aria-label": title }, mark);
      if (run.own_kkt !== null) cell.append(html("small", {}, `${tiny(run.own_kkt, 0)} ·\u00a0${run.pivots}`));
      return cell;
    }),
  ]);
  fillTable($("runs"), ["formulation", ...backends], rows);
  const statuses = [...new Set(runs.map((run) => run.status))];
  const key = statuses.map((status) => `${MARKS[status] ?? "–"}\u00a0${status.replace("different", "a different problem")}`).join(", ");
  const numbers = runs.some((run) => run.own_kkt !== null) ? ". Below: the backend's own KKT residual · rows that the finish moved." : "";
  $("reason").replaceChildren(key + numbers, html("br", {}), sentence);
}
