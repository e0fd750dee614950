// Numbers as people read and type them.

import { say } from "./dom.js";

const DECIMAL = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/; // 1,500 is 1.5 to some and 1500 to others

export function short(value, digits = 3) {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  const plain = size === 0 || (size >= 1e-4 && size < 10 ** Math.max(6, digits));
  return (plain ? String(rounded) : rounded.toExponential()).replaceAll("-", "−");
}

// 1.5, 1,5, 1/2, ½, −1 or 1e-3. Anything else is NaN.
export function parse(text) {
  const plain = text.replace(/\d(?=[¼-¾⅐-⅞])/, "$& ").normalize("NFKC").replace(/[−–—]/g, "-");
  const parts = plain.split(/[/⁄]/).map((part) => part.trim().replace(/^([+-])\s+/, "$1"));
  if (parts.length > 2 || parts.some((part) => !DECIMAL.test(part) || THOUSANDS.test(part))) return NaN;
  const [above, below = 1] = parts.map((part) => Number(part.replace(",", ".")));
  return Number.isFinite(above / below) ? above / below + 0 : NaN;
}

// A text field for one number of the state. `write(value, gesture)` is called as it is typed, and
// with null if a field that `hasDefault` is left empty. Returns the function that shows a value.
export function numberField(field, store, write, hasDefault = false) {
  let held, owner; // the value that the text stands for, and whose it is
  let typing = {};
  const rewrite = () => {
    field.value = held === undefined ? "" : Number(held.toPrecision(8));
    field.removeAttribute("aria-invalid");
    typing = {};
  };

  field.oninput = () => {
    const value = parse(field.value);
    field.setAttribute("aria-invalid", Number.isNaN(value));
    if (!Number.isNaN(value)) write((held = value), typing);
  };
  field.onchange = () => {
    const text = field.value.trim();
    if (!text && hasDefault) write(null, typing);
    else if (Number.isNaN(parse(text))) {
      store.cancel(typing); // its first letters may have been a number
      if (text) say("notice", `“${text}” is not clear as a number. Write it like 1500, 1.5, 1/2 or 1e-3.`);
    }
    rewrite();
  };
  return (value, whose) => {
    if (value === held && whose === owner) return;
    [held, owner] = [value, whose];
    rewrite();
  };
}
