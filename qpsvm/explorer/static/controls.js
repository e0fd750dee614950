// The model's form, with the breakpoints of the path on the control for C.

import { $, fill, offer, say, svg } from "./dom.js";
import { numberField } from "./numbers.js";

const DECADES = 3; // a slider reaches this far on each side of 1, or further to hold a typed value
const SETTINGS = ["gamma", "degree", "coef0"]; // the kernel's; null stands for the server's default

// Returns the functions that show the model, and a path. `defaults` are the last that the server used.
export function enableModel(store, choices) {
  const form = $("model");
  const fields = form.elements;
  const formulations = Object.keys(choices.formulations);
  const sliderOf = (name) => form.querySelector(`[data-slider=${name}] [type=range]`);
  offer(fields.kernel, Object.keys(choices.kernels));
  offer(fields.formulation, formulations);
  offer(fields.backend, choices.backends);
  let sliding = null; // the slider in use, whose range must hold still
  let path = {};

  const numbers = [...SETTINGS, "C"].map((name) => {
    const write = (value, gesture) => store.setModel({ [name]: value }, gesture);
    return [name, numberField(fields[name], store, write, name !== "C")];
  });

  // Each primal states one kind of margin, so whichever was not just chosen gives way.
  function chosen(name, value) {
    const model = { ...store.state.model, [name]: value };
    if (name === "kernel") SETTINGS.forEach((setting) => (model[setting] = null));
    if (choices.formulations[model.formulation] === !model.hard) {
      if (name === "formulation") model.hard = !model.hard;
      else model.formulation = formulations.find((form) => choices.formulations[form] === model.hard);
    }
    return model;
  }

  form.onsubmit = (event) => event.preventDefault();
  form.oninput = ({ target }) => {
    if (target.type === "range") {
      sliding = target;
      const value = Number((10 ** target.value).toPrecision(2));
      store.setModel({ [target.closest("[data-slider]").dataset.slider]: value }, target);
    } else if (target.type !== "text") {
      store.setModel(chosen(target.name, target.type === "checkbox" ? target.checked : target.value));
    }
  };
  form.onchange = () => {
    sliding = null;
    store.endGesture();
  };

  function showModel(defaults = {}) {
    const { model } = store.state;
    const value = (name) => model[name] ?? defaults[name];
    for (const name of ["kernel", "formulation", "backend"]) fields[name].value = model[name];
    fields.hard.checked = fields.C.disabled = sliderOf("C").disabled = model.hard;
    for (const [name, show] of numbers) show(value(name));
    for (const name of SETTINGS) {
      fields[name].closest(".field").hidden = !choices.kernels[model.kernel].includes(name);
    }
    for (const name of ["gamma", "C"]) {
      const slider = sliderOf(name);
      const power = value(name) > 0 ? Math.log10(value(name)) : 0;
      slider.setAttribute("aria-valuetext", value(name) ?? "");
      if (slider === sliding) continue;
      slider.min = Math.min(-DECADES, Math.floor(power) - 1);
      slider.max = Math.max(DECADES, Math.ceil(power) + 1);
      slider.value = power;
    }
    showPath(path);
  }

  function showPath(reply) {
    path = reply;
    const { breakpoints = [], sentence = "", ending } = path;
    const { hard, C } = store.state.model;
    const [low, high] = [Number(sliderOf("C").min), Number(sliderOf("C").max)];
    const places = breakpoints.map((point) => (Math.log10(point.C) - low) / (high - low));
    const d = places.filter((x) => x >= 0 && x <= 1).map((x) => `M${x.toFixed(3)},0v1`);
    fill($("breakpoints"), [svg("path", { d: d.join("") })]);

    const at = hard ? Infinity : C;
    const here = breakpoints.find((point) => point.C === at);
    const previous = breakpoints.findLast((point) => point.C < at);
    const next = breakpoints.find((point) => point.C > at);
    for (const [id, point] of [["lower", previous], ["higher", next]]) {
      $(id).disabled = !point;
      $(id).onclick = () => store.setModel({ ...chosen("hard", false), C: point.C });
    }
    const words = (lead, point) => point && `${lead} C = ${point.shown}: ${point.change}.`;
    say("path", words("At", here) ?? words("Next, at", next) ?? ending ?? sentence);
  }

  return { showModel, showPath };
}
