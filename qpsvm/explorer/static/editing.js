// Adding, moving and deleting points, by mouse, touch and keyboard. A point is known by its `row`.

import { $, say } from "./dom.js";
import { numberField } from "./numbers.js";

const REACH = { mouse: 12, pen: 14, touch: 22 }; // pixels within which a press takes a point
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

// Returns the function that shows the selected point's coordinates.
export function enableEditing(store, view, { selected, select, mostPoints }) {
  const plot = $("plot");
  const points = () => store.state.data.points;
  let press = null; // the press in progress

  function position({ clientX, clientY }) {
    const { left, top } = plot.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  function nearest([x, y], reach) {
    let found = null;
    for (const point of points()) {
      const [across, down] = view.pixel(point.x);
      const distance = Math.hypot(across - x, down - y);
      if (distance <= reach) [found, reach] = [point, distance];
    }
    return found;
  }

  function add(pixel, otherClass) {
    if (points().length >= mostPoints) {
      return say("notice", `The explorer takes ${mostPoints} points. Delete some to add others.`);
    }
    const y = Number($("pen").querySelector(":checked").value) * (otherClass ? -1 : 1);
    const point = { row: (points().at(-1)?.row ?? -1) + 1, x: view.data(pixel), y };
    store.setPoints([...points(), point]);
    select(point);
  }

  function change(point, parts, gesture) {
    if (point) store.setPoints(points().map((p) => (p.row === point.row ? { ...p, ...parts } : p)), gesture);
  }

  const flip = (point) => change(point, { y: -point?.y });
  const remove = (point) => store.setPoints(points().filter((p) => p !== point));

  function cycle(by) {
    const at = points().indexOf(selected());
    select(points().at(at < 0 ? Math.min(by, 0) : (at + by) % points().length));
  }

  plot.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary || event.button) return;
    plot.focus({ preventScroll: true }); // which ends any typing first
    const from = position(event);
    const point = nearest(from, REACH[event.pointerType] ?? REACH.mouse);
    press = { from, point, origin: point && view.pixel(point.x), moved: false };
    plot.setPointerCapture(event.pointerId);
    if (point) select(point);
  });
  plot.addEventListener("pointermove", (event) => {
    if (!press || !event.isPrimary) return;
    const shift = position(event).map((value, k) => value - press.from[k]);
    press.moved ||= Math.hypot(...shift) > (press.point ? 3 : 10);
    if (!press.moved || !press.point) return;
    change(press.point, { x: view.data(press.origin.map((value, k) => value + shift[k])) }, press);
  });
  plot.addEventListener("pointerup", (event) => {
    if (!event.isPrimary) return;
    if (press && !press.point && !press.moved) add(press.from, event.shiftKey);
    press = null;
  });
  plot.addEventListener("pointercancel", () => (press = null));
  // A finger on a point drags it; anywhere else it scrolls the page.
  plot.addEventListener("touchstart", (event) => press?.point && event.preventDefault(), { passive: false });
  plot.addEventListener("contextmenu", (event) => {
    event.preventDefault();
    if (!press) remove(nearest(position(event), REACH.mouse));
  });

  plot.addEventListener("keydown", (event) => {
    const point = selected();
    const at = point ? view.pixel(point.x) : [view.width / 2, view.height / 2];
    const nudge = () => {
      if (!point) return cycle(1);
      const steps = ARROWS[event.key].map((way) => way * (event.shiftKey ? 6 : 1));
      change(point, { x: view.nudged(point.x, steps) }, "arrows");
    };
    const actions = {
      n: () => cycle(1),
      p: () => cycle(-1),
      s: () => flip(point),
      enter: () => add(point ? at.map((value) => value + 20) : at, event.shiftKey),
      delete: () => remove(point),
      backspace: () => remove(point),
      escape: () => select(null),
    };
    const action = event.key in ARROWS ? nudge : actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  plot.addEventListener("blur", () => store.endGesture());

  $("flip").onclick = () => flip(selected());
  $("delete").onclick = () => remove(selected());
  $("clear").onclick = () => store.setPoints([]);
  const coordinates = [0, 1].map((k) =>
    numberField($(`x-${k}`), store, (value, gesture) => change(selected(), { x: selected().x.with(k, value) }, gesture)),
  );

  return () => {
    const { features } = store.state.data;
    $("point").disabled = !selected();
    coordinates.forEach((show, k) => {
      $(`x-${k}`).parentNode.hidden = k >= features.length;
      say(`name-${k}`, features[k] ?? "");
      show(selected()?.x[k], selected()?.row);
    });
  };
}
