// Builds elements and formats numbers. Strings only ever become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const swatch = (colour) => html("i", { class: "dot", style: `background:${colour}` });

export function number(value, digits, signDisplay = "negative") {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay };
  return value.toLocaleString("en-US", options).replace("-", "−");
}

export const percent = (share, digits = 0) => (share === null ? "–" : `${number(100 * share, digits)}%`);
export const signed = (value, digits) => number(value, digits, "exceptZero");
export const dollars = (usdPerHour) => `${number(usdPerHour, 2)} $/h`;
export const millis = (ms) => `${number(ms, 1)} ms`;
export const watts = (w) => (w < 1000 ? `${number(w, 0)} W` : `${number(w / 1000, 1)} kW`);
