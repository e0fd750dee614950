// The page's one state, { data, model }, and its history. A state is never changed, only replaced,
// so Undo, Redo, a reload and an export all deal in the same whole thing.

const MOST_UNDOS = 200;
const MOST_SAVED = 25; // states each way that a reload keeps; the browser allows about 5 MB

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export class Store {
  #gesture = null;

  constructor({ state, past = [], future = [] }, changed) {
    Object.assign(this, { state, past, future, changed });
  }

  // Changes that follow each other under one `gesture`, such as a drag, undo together.
  set(parts, gesture = null) {
    const state = { ...this.state, ...parts };
    if (same(state, this.state)) return;
    if (gesture === null || gesture !== this.#gesture) {
      this.past = [...this.past, this.state].slice(-MOST_UNDOS);
      this.future = [];
    }
    this.#go(state, gesture);
  }

  setModel(parts, gesture) {
    this.set({ model: { ...this.state.model, ...parts } }, gesture);
  }

  setPoints(points, gesture) {
    const { data } = this.state;
    if (!same(points, data.points)) this.set({ data: { ...data, points, edited: true } }, gesture);
  }

  endGesture() {
    this.#gesture = null;
  }

  // Takes back what a gesture has done so far, as if it had never begun.
  cancel(gesture) {
    if (gesture === this.#gesture) this.#go(this.past.pop());
  }

  undo() {
    this.#travel(this.past, this.future);
  }

  redo() {
    this.#travel(this.future, this.past);
  }

  toJSON() {
    return { state: this.state, past: this.past.slice(-MOST_SAVED), future: this.future.slice(-MOST_SAVED) };
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.state);
    this.#go(from.pop());
  }

  #go(state, gesture = null) {
    this.state = state;
    this.#gesture = gesture;
    this.changed();
  }
}
