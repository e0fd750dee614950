// Elements are built from text, never from markup, so that a label such as <b> stays as typed.

export const $ = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const offer = (select, names) => select.append(...names.map((name) => html("option", {}, name)));

// Like replaceChildren, but what has not changed stays, and needs no new layout or paint.
export function fill(parent, children) {
  const old = [...parent.childNodes];
  children.forEach((child, k) => {
    const node = child instanceof Node ? child : new Text(child);
    if (!old[k]) parent.append(node);
    else if (!old[k].isEqualNode(node)) old[k].replaceWith(node);
  });
  old.slice(children.length).forEach((node) => node.remove());
}

export const say = (id, text = "") => fill($(id), text ? [text] : []);
