// Every result, with search and filters. Their state lives in the address, so a filtered list can be linked to.

const VERDICT_SETS = { "any finding": isFinding, "weak pass": isWeak };
const FIELD_FILTERS = ["op", "backend", "dtype"];

/** @param {Result} result */
function searchText(result) {
  const fields = ["case", "op", "dtype", "backend", "variant", "algorithm", "verdict", "message", "cause", "signal"];
  return (result.searchText ??= fields
    .map((field) => result[field] ?? "")
    .join(" ")
    .toLowerCase());
}

/** @param {Route} route @returns {Result[]} */
function matching(route) {
  const words = (route.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const inSet = Object.hasOwn(VERDICT_SETS, route.verdict)
    ? VERDICT_SETS[route.verdict]
    : (result) => result.verdict === route.verdict;
  const found = results.filter(
    (result) =>
      FIELD_FILTERS.every((field) => !route[field] || result[field] === route[field]) &&
      (!route.verdict || inSet(result)) &&
      words.every((word) => searchText(result).includes(word)),
  );
  const rank =
    route.order === "bound used" ? boundUsed : route.order === "time" ? (result) => result.seconds : isFinding;
  return found
    .map((result) => [Number(rank(result)), result])
    .sort((a, b) => b[0] - a[0])
    .map(([, result]) => result);
}

/** @param {Result} result */
function listCells(result) {
  const kept = (text) => el("span", { class: "keep" }, text);
  const share = result.outputs.some((output) => output.checked > 0) && shareText(boundUsed(result));
  const words = [result.op, result.dtype, result.backend, result.variant, share].map(kept);
  return [verdictBadge(result), resultLink(result), ...words, result.message];
}

/** @param {Route} route */
function resultsView(route) {
  const count = el("span", { class: "quiet", role: "status" });
  const list = el("div", { class: "card" });
  function show() {
    const found = matching(route);
    count.textContent = `${whole(found.length)} of ${amount(results.length, "result")}`;
    const headings = ["verdict", "case", "op", "dtype", "backend", "variant", "bound used", "message"];
    list.replaceChildren(found.length > 0 ? pagedTable(headings, found, listCells) : "No result matches.");
  }
  function oninput({ target }) {
    if (target.value) route[target.name] = target.value;
    else delete route[target.name];
    history.replaceState(null, "", address(route));
    show();
  }
  const choice = (name, none, values) =>
    el(
      "select",
      { name, "aria-label": name },
      el("option", { value: "" }, none),
      values.map((value) => el("option", { value, selected: value === route[name] }, value)),
    );

  show();
  return section(
    "Results",
    el(
      "div",
      { class: "row", role: "search", oninput },
      el("input", {
        type: "search",
        name: "q",
        value: route.q ?? "",
        size: 36,
        placeholder: "Search (press /)",
        "aria-label": "Search",
      }),
      choice("verdict", "every verdict", [...Object.keys(VERDICT_SETS), ...Object.keys(report.summary)]),
      FIELD_FILTERS.map((field) => choice(field, `every ${field}`, distinct(results, field))),
      choice("order", "findings first", ["bound used", "time"]),
      count,
    ),
    list,
  );
}
