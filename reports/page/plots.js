// The two pictures of a wrong output: where its errors lie, and how large they are.

/** @param {number} x @param {number} y @param {number} wrong @param {number} checked */
function heatCell(x, y, wrong, checked) {
  if (checked === 0) return svg("line", { x1: x + 0.3, y1: y + 0.7, x2: x + 0.7, y2: y + 0.3 });
  // One wrong element among a million must still show.
  const strength = wrong === 0 ? 1 : 0.4 + (0.6 * wrong) / checked;
  const look = { class: wrong === 0 ? "right" : "wrong", "fill-opacity": strength };
  return svg(
    "rect",
    { x, y, width: 1, height: 1, ...look },
    svg("title", {}, `${whole(wrong)} of ${whole(checked)} wrong`),
  );
}

/** @param {{rows: number, columns: number, checked: number[], wrong: number[]}} map */
function heatMap({ rows, columns, checked, wrong }) {
  const cells = checked.map((count, i) => heatCell(i % columns, Math.floor(i / columns), wrong[i], count));
  const label = `Errors in ${wrong.filter(Boolean).length} of ${amount(checked.length, "region")} of the output`;
  const frame = { viewBox: `0 0 ${columns} ${rows}`, preserveAspectRatio: "none", "shape-rendering": "crispEdges" };
  const key = ["Across: the last axis. Down: the others.", checked.includes(0) && " A slash is unchecked."];
  return el(
    "figure",
    {},
    el("figcaption", {}, "Where the errors lie"),
    svg("svg", { class: "heat-map", role: "img", "aria-label": label, ...frame }, cells),
    el("small", {}, key),
  );
}

/** @param {number[]} counts */
function histogram(counts) {
  /** @type {number[]} */
  const edges = report.histogram_edges;
  const labels = [...edges.map((edge) => (edge === 0 ? "0" : `≤ ${whole(edge)}`)), `> ${whole(edges.at(-1))}`];
  const firstWrong = edges.indexOf(1) + 1;
  const largest = Math.max(...counts);
  const rows = counts.map((count, bin) => {
    const bar = el("span", {
      class: `bar ${bin < firstWrong ? "plain" : "bad"}`,
      style: `width: ${1 + (90 * count) / largest}px`,
    });
    return el(
      "tr",
      { class: bin === firstWrong && "edge" },
      el("th", { scope: "row" }, labels[bin]),
      el("td", {}, count > 0 && [bar, whole(count)]),
    );
  });
  return el(
    "figure",
    {},
    el("figcaption", {}, "Error over bound"),
    el("table", { class: "histogram" }, el("tbody", {}, rows)),
    el("small", {}, "Wrong below the dashed line."),
  );
}
