// Elements and numbers. Text enters the page only as text nodes and attribute values.

const find = (selector) => document.querySelector(selector);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svgSpace = find("#plot").namespaceURI;
const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS(svgSpace, tag), attributes, children);

/** As `replaceChildren`, for more nodes than a call can take. */
function setChildren(element, nodes) {
  element.replaceChildren();
  for (const node of nodes) element.append(node);
}

const numberFormat = new Intl.NumberFormat("en-US");
const grouped = (number) => numberFormat.format(number);
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (part, whole) => `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;

function scaled(number, base, units) {
  let unit = 0;
  for (; number >= base && unit + 1 < units.length; ++unit) number /= base;
  return `${Number(number.toFixed(number < 10 ? 2 : 1))} ${units[unit]}`.trim();
}

const inBytes = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);
const inThousands = (count) => scaled(count, 1000, ["", "k", "M", "G", "T"]);

/** With the characters that would hide or reorder text spelled out. */
const visible = (text) =>
  text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (mark) => `\\u{${mark.codePointAt(0).toString(16)}}`);

/** The end of a name tells most, as in "model/block1/conv2d". */
const ending = (text, length) => (text.length <= length ? text : `\u2026${text.slice(1 - length)}`);

/** A fused layer has several names, and TensorFlow's converter joins more with semicolons. */
function shortName(names, length) {
  const [first, ...others] = names.flatMap((name) => name.split(";")).filter(Boolean);
  return ending(first ?? "(unnamed)", length) + (others.length > 0 ? ` +${others.length}` : "");
}

const swatch = (kind) => html("span", { class: `swatch ${kind}` });
const numberCell = (text, kind = "") => html("td", { class: `number ${kind}` }, text);

function nameCell(names, text = shortName(names, 64)) {
  return html("td", { class: "name", title: names.join("\n"), style: `--letters: ${text.length}` }, text);
}
