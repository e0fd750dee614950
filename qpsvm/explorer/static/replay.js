// The player that steps through SMO, and its two small diagrams.

import { $, say, svg } from "./dom.js";

const PLAY_MS = 350;

// `screen.step` is the step on show, or null for the optimum. Returns the function that shows a frame.
export function enableReplay(screen, redraw) {
  let timer = null;
  let shown = null; // the step of the last frame, if it had one
  const last = () => (shown ? shown.objectives.length - 1 : Infinity);

  function go(step) {
    screen.step = step === null ? null : Math.max(0, Math.min(step, last()));
    redraw();
  }

  function play(on) {
    clearInterval(timer);
    const tick = () => (screen.step < last() ? go(screen.step + 1) : play(false));
    timer = on ? setInterval(tick, PLAY_MS) : null;
    $("play").textContent = on ? "Pause" : "Play";
  }

  function jump(step) {
    play(false);
    go(step);
  }

  $("stepping").checked = false;
  $("stepping").onchange = ({ target: { checked } }) => {
    $("smo").hidden = !checked;
    const { formulation, backend } = $("model").elements;
    formulation.disabled = backend.disabled = checked;
    jump(checked ? 0 : null);
  };
  $("step").oninput = ({ target }) => jump(target.valueAsNumber);
  $("back").onclick = () => jump(Math.min(screen.step, last()) - 1);
  $("forward").onclick = () => jump(screen.step + 1);
  $("skip").onclick = () => jump(shown.role_changes.find((k) => k > screen.step) ?? last());
  $("play").onclick = () => {
    if (!timer && screen.step >= last()) go(0);
    play(!timer);
  };

  return ({ step = null, sentence }, stepping) => {
    shown = step;
    $("player").disabled = $("diagrams").hidden = !step;
    if (step) {
      Object.assign($("step"), { max: last(), value: step.k });
      say("step-text", `Step ${step.k} of ${last()}. ${step.text}`);
      drawClimb(step);
      drawBox(step);
    } else {
      if (stepping && screen.step !== null) screen.step = 0;
      play(false);
      say("step-text", stepping ? `SMO has nothing to step through. ${sentence}` : "");
    }
  };
}

const line = (kind, ...ends) => svg("polyline", { class: kind, points: ends.map(([x, y]) => [x, 1 - y]) });
const dot = (kind, [x, y]) => svg("circle", { class: kind, cx: x, cy: 1 - y, r: 0.045 });
const caption = (text, more) => svg("text", { x: 0.5, y: 1.22, ...more }, text);

function drawClimb({ objectives, k }) {
  const curve = objectives.map((value, at) => [at / (objectives.length - 1 || 1), value / (objectives.at(-1) || 1)]);
  const axes = line("faint", [0, 1], [0, 0], [1, 0]);
  $("climb").replaceChildren(axes, line("segment", ...curve), dot("after", curve[k]), caption("dual objective"));
}

// The unit square is a window on the pair's box, of which only the near walls may be in sight.
function drawBox(step) {
  $("box").replaceChildren();
  if (!step.pair) return;
  const [[left, bottom], [right, top]] = step.box;
  $("box").append(
    svg(
      "svg",
      { x: -0.08, y: -0.08, width: 1.16, height: 1.16, viewBox: "-.08 -.08 1.16 1.16" },
      svg("rect", { class: "feasible", x: left, y: 1 - top, width: right - left, height: top - bottom }),
      line("segment", ...step.segment),
      line("wanted", step.after, step.unclipped),
      dot("before", step.before),
      dot("after", step.after),
    ),
    caption(step.names[0]),
    caption(step.names[1], { transform: "rotate(-90)", x: -0.5, y: -0.14 }),
    caption(step.zoom, { y: -0.13 }),
  );
}
