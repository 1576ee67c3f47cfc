// The grid of op by backend by dtype.

const DTYPE_ORDER = JSON.parse(document.getElementById("dtypes").textContent);

/** The gravest state among a cell's results, and how many are in it. @param {Result[]} cell */
function cellState(cell) {
  const states = [
    ["bad", "failing", (result) => isFinding(result) && !isKnown(result)],
    ["warn", "known to fail", isKnown],
    ["good", "passing", (result) => result.verdict === "pass"],
    ["plain", "skipped", () => true],
  ];
  const [tone, word, test] = states.find(([, , test]) => cell.some(test));
  return { tone, word, count: cell.filter(test).length };
}

/** @param {Result[]} cell */
function cellLink(cell) {
  const { op, backend, dtype } = cell[0];
  const { tone, word, count } = cellState(cell);
  const link = badge(tone, whole(count), { view: "results", op, backend, dtype });
  const label = printable(`${op} on ${backend} in ${dtype}: ${whole(count)} of ${whole(cell.length)} ${word}`);
  return fill(link, { title: label, "aria-label": label }, null);
}

function grid() {
  const cells = groupBy(results.filter((result) => result.op), (result) => `${result.op}\0${result.backend}\0${result.dtype}`);
  const samples = [...cells.values()].map((cell) => cell[0]);
  const backends = distinct(samples, "backend");
  const dtypes = distinct(samples, "dtype").sort((a, b) => DTYPE_ORDER.indexOf(a) - DTYPE_ORDER.indexOf(b));
  const columns = backends.flatMap((backend) =>
    dtypes.map((dtype) => ({ backend, dtype, style: dtype === dtypes[0] && "first" })),
  );

  const head = el(
    "thead",
    {},
    el(
      "tr",
      {},
      el("td", {}),
      backends.map((name) => el("th", { scope: "colgroup", colspan: dtypes.length, class: "first" }, name)),
    ),
    el(
      "tr",
      {},
      el("td", {}),
      columns.map(({ dtype, style }) => el("th", { scope: "col", class: style }, dtype)),
    ),
  );
  const rows = distinct(samples, "op").map((op) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, op),
      columns.map(({ backend, dtype, style }) => {
        const cell = cells.get(`${op}\0${backend}\0${dtype}`);
        return el("td", { class: style }, cell && cellLink(cell));
      }),
    ),
  );
  const key = [
    badge("bad", "failing"),
    comparison && badge("warn", "known"),
    badge("good", "passing"),
    badge("plain", "all skipped"),
  ];
  return section(
    "Coverage",
    el("div", { class: "card scroll" }, el("table", { class: "grid" }, head, el("tbody", {}, rows))),
    el("div", { class: "row" }, key),
  );
}
