// Draws the page from its state, and says what to ask the server. A frame (one run) follows every
// change. The verdict (all runs), the path in C and the selected point's effect wait for a rest.

import { enableModel } from "./controls.js";
import { $, fill, html, offer, say } from "./dom.js";
import { enableEditing } from "./editing.js";
import { showPoint, showRun, showVectors, showVerdict } from "./panels.js";
import { drawAxes, drawPoints, drawShapes } from "./plot.js";
import { enableReplay } from "./replay.js";
import { ask, askJSON, follow } from "./server.js";
import { Store } from "./store.js";
import { View } from "./view.js";

const REST_MS = 250;
const SLOW_MS = 300; // a frame that takes longer dims the last one
const PATIENCE_MS = 80; // points wait this long for their frame, to be painted with it
const NO_FRAME = { points: [] };

const { choices, ...start } = await askJSON("start");
// A reload never loses work, whatever the server has been started on since.
const saved = JSON.parse(sessionStorage.explorer ?? "null");
const store = new Store(saved?.past.length || saved?.future.length ? saved : { state: start }, changed);
addEventListener("pagehide", () => (sessionStorage.explorer = JSON.stringify(store)));

// How the state is looked at. None of this is undone.
const screen = { row: null, step: null };
const view = new View();
let frame = NO_FRAME;
let drawn; // which data the view was fitted to
let defaults, marksTimer, slowTimer;

const identity = ({ name, features, classes }) => JSON.stringify([name, features, classes]);
const selected = () => store.state.data.points.find((point) => point.row === screen.row);
const scene = () => ({ ...store.state, view: view.window, step: screen.step });
// A question leaves out what its answer does not depend on, so that changing that asks nothing anew.
function without(...names) {
  const model = Object.entries(store.state.model).filter(([name]) => !names.includes(name));
  return { data: store.state.data, model: Object.fromEntries(model) };
}

const { showModel, showPath } = enableModel(store, choices);
const showStep = enableReplay(screen, askServer);
const showCoordinates = enableEditing(store, view, { selected, select, mostPoints: choices.mostPoints });

const questions = [
  follow("frame", scene, showFrame, {
    pending: () => (slowTimer = setTimeout(() => document.body.classList.add("solving"), SLOW_MS)),
  }),
  follow("verdict", () => without("formulation", "backend"), (reply) => showVerdict(reply, choices), { rest: REST_MS }),
  follow("path", () => without("formulation", "backend", "C", "hard"), showPath, { rest: 2 * REST_MS }),
  follow(
    "left-out",
    () => (selected() && screen.step === null ? { ...without("formulation", "backend"), view: view.window, row: screen.row } : null),
    ({ sentence, boundary = "" }) => {
      say("left-out", sentence);
      $("without").setAttribute("d", boundary);
    },
    { rest: REST_MS },
  ),
];

function askServer() {
  questions.forEach((update) => update());
}

function showFrame(reply, asked) {
  clearTimeout(slowTimer);
  if (identity(asked.data) !== drawn) return; // other data were loaded meanwhile, and their turn is next
  frame = { ...reply, points: asked.data.points };
  defaults = reply.settings ?? defaults;
  showModel(defaults);
  drawShapes(view, frame);
  drawMarks();
  showRun(frame, asked.data);
  showStep(frame, asked.step !== null);
  document.body.classList.remove("solving");
  $("plot").dispatchEvent(new CustomEvent("frame", { detail: asked }));
}

function drawMarks() {
  clearTimeout(marksTimer);
  marksTimer = null;
  drawPoints(view, store.state.data.points, frame, selected());
  showPoint(selected(), frame, store.state.data);
}

// Measures the plot, and redraws it after the view has moved.
function redraw() {
  const { width, height } = $("plot").getBoundingClientRect();
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  Object.assign(view, { width, height, rem });
  $("plot").setAttribute("viewBox", `0 0 ${width} ${height}`); // on paper it scales as a whole
  drawAxes(view, store.state.data.features);
  drawMarks();
  askServer();
}

function showData(data) {
  [drawn, frame, screen.row] = [identity(data), NO_FRAME, null];
  $("pen").querySelectorAll("label span").forEach((span, k) => (span.textContent = data.classes[1 - k]));
  view.fit(data);
  redraw();
}

function changed() {
  const { data } = store.state;
  say("notice");
  if (identity(data) !== drawn) showData(data);
  fill($("note"), data.notes.map((note) => html("li", {}, note)));
  $("undo").disabled = !store.past.length;
  $("redo").disabled = !store.future.length;
  showModel(defaults);
  showCoordinates();
  marksTimer ??= setTimeout(drawMarks, PATIENCE_MS);
  askServer();
}

function select(point) {
  screen.row = point?.row ?? null;
  store.endGesture();
  showCoordinates();
  drawMarks();
  askServer();
}

// `work` may fail, with a message for the user.
async function trying(work) {
  try {
    await work();
  } catch (error) {
    say("notice", error.message);
  }
}

const load = (coming) =>
  trying(async () => {
    const data = await coming;
    drawn = null; // fit the view even if these are the same data again
    store.set({ data });
    changed();
  });

const download = (kind) =>
  trying(async () => {
    say("notice", "Preparing the file…");
    const name = `${store.state.data.name.replace(/\.\w+$/, "")}-explored.${kind}`;
    const href = URL.createObjectURL(await (await ask(`export/${kind}`, JSON.stringify(scene()))).blob());
    html("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    say("notice");
  });

offer($("example"), choices.examples);
$("example").append(html("option", { value: "start" }, `${start.data.name}, as at the start`));
$("example").onchange = ({ target }) => {
  if (target.value) load(target.value === "start" ? start.data : askJSON(`example/${target.value}`));
  target.value = "";
};
$("open").onclick = () => $("file").click();
$("file").onchange = async ({ target }) => {
  const [file] = target.files;
  await load(askJSON(`upload?name=${encodeURIComponent(file.name)}`, file));
  target.value = "";
};
$("export").onclick = ({ target }) => target.value && download(target.value);
$("numbers").onchange = drawMarks;
$("listing").ontoggle = () => showVectors(frame, store.state.data);
$("undo").onclick = () => store.undo();
$("redo").onclick = () => store.redo();
$("notice").onclick = () => say("notice");
for (const [id, move] of Object.entries({
  fit: () => view.fit(store.state.data),
  "zoom-in": () => view.zoom(0.8),
  "zoom-out": () => view.zoom(1.25),
})) {
  $(id).onclick = () => {
    move();
    redraw();
  };
}
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || event.altKey || !["z", "y"].includes(key)) return;
  event.preventDefault();
  if (key === "y" || event.shiftKey) store.redo();
  else store.undo();
});

changed();
new ResizeObserver(redraw).observe($("plot"));
if (identity(store.state.data) !== identity(start.data)) {
  say("notice", `Your work is kept. ${start.data.name}, which the server was started on, is under Examples.`);
}
