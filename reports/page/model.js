// The report, the names of its states, and the addresses of the page's views.

/** @typedef {Record<string, any>} Result An entry of `results` in schemas/report.schema.json. */
/** @typedef {Record<string, any>} Output An entry of a result's `outputs`. */
/** @typedef {Record<string, string>} Route */

const report = JSON.parse(document.getElementById("report").textContent);
/** @type {Result[]} */
const results = report.results;
const comparison = report.comparison;

/** Each state has a mark as well as a tone, so that none depends on colour. */
const MARKS = { good: "✓", bad: "✕", warn: "!", plain: "○" };
const CHANGES = {
  newly_failing: { label: "newly failing", tone: "bad" },
  lost_coverage: { label: "lost coverage", tone: "bad" },
  still_failing: { label: "still failing", tone: "warn" },
  fixed: { label: "fixed", tone: "good" },
  bound_grew: { label: "closer to the bound", tone: "warn" },
  note: { label: "note", tone: "plain" },
};

for (const kind of comparison ? Object.keys(CHANGES) : []) {
  for (const change of comparison[kind]) {
    if ("result" in change) results[change.result].change = { kind, message: change.message };
  }
}

/** @param {Result} result */
function isFinding(result) {
  return result.verdict !== "pass" && result.verdict !== "skip";
}

/** @param {Result} result */
function isKnown(result) {
  return result.change?.kind === "still_failing";
}

/** @param {Result} result */
function isWeak(result) {
  return result.verdict === "pass" && result.outputs.some((output) => output.weak);
}

/** @param {Result} result */
function boundUsed(result) {
  return Math.max(0, ...result.outputs.map((output) => output.bound_used));
}

/** @param {number} share */
function shareText(share) {
  return share >= 1e30 ? "∞" : figure(share, 3);
}

/** @param {Result} result */
function causeOf(result) {
  return result.cause || result.message;
}

/** @template T @param {T[]} items @param {(item: T) => string} keyOf @returns {Map<string, T[]>} */
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Results of one backend, verdict and cause: new ones first, then the largest groups. @param {Result[]} items */
function groupByCause(items) {
  const groups = groupBy(items, (item) => JSON.stringify([item.backend, item.verdict, causeOf(item), isKnown(item)]));
  return [...groups.values()].sort((a, b) => isKnown(a[0]) - isKnown(b[0]) || b.length - a.length);
}

/** @param {Result[]} items @param {string} key @returns {string[]} */
function distinct(items, key) {
  return [...new Set(items.map((item) => item[key]))].sort();
}

/** @param {Route} route */
function address(route) {
  return `#${new URLSearchParams(route)}`;
}

/** The address holds the result's key, so a link still works in the next run's report. @param {Result} result */
function resultRoute(result) {
  return { view: "result", case: result.case, backend: result.backend, variant: result.variant };
}

/** @param {Result} result */
function resultLink(result) {
  return el("a", { href: address(resultRoute(result)) }, result.case);
}

/** @param {Result} result */
function backendText(result) {
  return result.variant ? `${result.backend} (${result.variant})` : result.backend;
}

/** @param {string} tone @param {Child} text @param {Route} [route] makes it a link */
function badge(tone, text, route) {
  const attributes = { class: `badge ${tone}`, href: route ? address(route) : false };
  return el(route ? "a" : "span", attributes, el("span", { "aria-hidden": true }, MARKS[tone]), " ", text);
}

/** @param {string} verdict */
function toneOf(verdict) {
  return { pass: "good", skip: "plain" }[verdict] ?? "bad";
}

/** @param {Result} result */
function verdictBadge(result) {
  if (isWeak(result)) return badge("warn", "weak pass");
  if (result.forward_only && result.verdict === "pass") return badge("warn", "forward pass only");
  return isKnown(result) ? badge("warn", `known ${result.verdict}`) : badge(toneOf(result.verdict), result.verdict);
}
