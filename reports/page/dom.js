// Builds elements. Text from the report reaches the page only as text nodes, never as markup.

/** @typedef {Node | string | number | false | null | undefined | Child[]} Child */

const PAGE_SIZE = 100;

/** Spells out controls and the marks that reorder text, as the other formats do. @param {string} text */
function printable(text) {
  return text.replace(/[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]/g, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return hex.length > 2 ? `\\u${hex}` : `\\x${hex.padStart(2, "0")}`;
  });
}

/** @param {Element} node @param {Record<string, unknown>} attributes @param {Child} children */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value !== false) node.setAttribute(name, String(value));
  }
  for (const child of [children].flat(Infinity)) {
    if (child instanceof Node) node.append(child);
    else if (child || child === 0) node.append(printable(String(child)));
  }
  return node;
}

/** @param {string} tag @param {Record<string, unknown>} attributes @param {...Child} children */
function el(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Record<string, unknown>} attributes @param {...Child} children */
function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} text */
function preformatted(text) {
  const block = el("pre", { tabindex: 0 });
  block.textContent = text.trimEnd().replaceAll("\t", " ").split(/\r?\n/).map(printable).join("\n");
  return block;
}

/** @param {Child[]} cells */
function tableRow(cells) {
  return el(
    "tr",
    {},
    cells.map((cell) => el("td", {}, cell)),
  );
}

/** @param {string} style @param {string[]} headings @param {Child[][]} rows */
function table(style, headings, rows) {
  const head = el(
    "tr",
    {},
    headings.map((heading) => el("th", { scope: "col" }, heading)),
  );
  return el("table", { class: style }, el("thead", {}, head), el("tbody", {}, rows.map(tableRow)));
}

/**
 * Shows `items` a page at a time, which is what keeps a report of any size quick.
 * @template T @param {Element} into @param {T[]} items @param {(item: T, index: number) => Element} render
 * @param {number} firstPage how many to show at once @returns {Element} the button that adds a page
 */
function pager(into, items, render, firstPage) {
  const button = el("button", { onclick: () => addPage(PAGE_SIZE)[0].querySelector("a, summary")?.focus() });
  let shown = 0;
  /** @param {number} size */
  function addPage(size) {
    const page = items.slice(shown, shown + size).map((item, index) => render(item, shown + index));
    into.append(...page);
    shown += page.length;
    button.textContent = `Show more (${whole(items.length - shown)} left)`;
    button.hidden = shown === items.length;
    return page;
  }
  addPage(firstPage);
  return button;
}

/** @template T @param {string[]} headings @param {T[]} items @param {(item: T) => Child[]} cells */
function pagedTable(headings, items, cells, firstPage = PAGE_SIZE) {
  const node = table("wide", headings, []);
  const more = pager(node.tBodies[0], items, (item) => tableRow(cells(item)), firstPage);
  return el("div", { class: "scroll" }, node, more);
}

/** Leaves out the entries that have no value. @param {[string, Child][]} entries */
function facts(entries) {
  const known = entries.filter(([, value]) => value);
  return el(
    "dl",
    {},
    known.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]),
  );
}

/** @param {Child} heading @param {...Child} children */
function section(heading, ...children) {
  return el("section", {}, el("h2", {}, heading), children);
}

const thousands = new Intl.NumberFormat("en-US");

/** @param {number} count */
function whole(count) {
  return thousands.format(count);
}

/** @param {number} count @param {string} noun */
function amount(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** The report writes NaN and the infinities as strings. @param {number | string} value @param {number} digits */
function figure(value, digits) {
  if (typeof value === "string") return value;
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size !== 0 && (size < 1e-3 || size >= 1e6) ? rounded.toExponential() : String(rounded);
}
