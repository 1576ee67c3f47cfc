// A model's cases in its own order: the first layer that is wrong, and how much of the bound each layer uses.

/** @typedef {{name: string, results: Result[]}} Layer */

/** @type {Result[]} */
const modelResults = results.filter((result) => "step" in result).sort((a, b) => a.step - b.step);
const LAYER_PLOT = { columns: 300, height: 120, lowest: -3, highest: 3 };

/** A layer that runs again later, as in each step of a decoder, comes again. @returns {Layer[]} */
function layersInOrder() {
  const layers = [];
  for (const result of modelResults) {
    if (layers.at(-1)?.name !== result.layer) layers.push({ name: result.layer, results: [] });
    layers.at(-1).results.push(result);
  }
  return layers;
}

/** A finding that has no share, such as a crash, counts as past any bound. @param {Result} result */
function layerShare(result) {
  return isFinding(result) && boundUsed(result) <= 1 ? Infinity : boundUsed(result);
}

/** @param {Result[]} own @returns {Result | undefined} */
function worstOf(own) {
  const rank = (result) => (result.verdict === "skip" ? -1 : layerShare(result));
  return own.reduce((worst, result) => (rank(result) > rank(worst) ? result : worst), own[0]);
}

/** From 0 to 1, on a logarithmic scale with the bound in the middle. @param {number} share */
function sharePlace(share) {
  const { lowest, highest } = LAYER_PLOT;
  return Math.min(1, Math.max(0.01, (Math.log10(share) - lowest) / (highest - lowest)));
}

/** @param {Result} result */
function layerText(result) {
  const hasShare = result.verdict !== "skip" && layerShare(result) !== Infinity;
  return hasShare ? shareText(boundUsed(result)) : result.verdict;
}

/** @param {Result | undefined} worst @param {number} x */
function layerColumn(worst, x) {
  if (!worst || worst.verdict === "skip") return null;
  const height = LAYER_PLOT.height * sharePlace(layerShare(worst));
  const bar = { class: isFinding(worst) ? "wrong" : "right", x, y: LAYER_PLOT.height - height, width: 0.85, height };
  // The table below has the same links, for a keyboard.
  return svg(
    "a",
    { href: address(resultRoute(worst)), tabindex: -1 },
    svg("title", {}, `${worst.case}: ${layerText(worst)}`),
    svg("rect", bar),
  );
}

/** @param {Layer[]} layers @param {string} backend */
function layerPlot(layers, backend) {
  const { columns, height } = LAYER_PLOT;
  const each = Math.ceil(layers.length / columns);
  const width = Math.ceil(layers.length / each);
  const bars = Array.from({ length: width }, (_, x) => {
    const within = layers.slice(x * each, (x + 1) * each).flatMap((layer) => layer.results);
    return layerColumn(worstOf(within.filter((result) => result.backend === backend)), x);
  });
  const label = `The share of the bound that ${backend} uses, layer by layer`;
  const frame = { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": label };
  const scale = ["1000", "1", "0.001"].map((text) => el("span", {}, text));
  return el(
    "figure",
    { class: "layer-plot" },
    el("figcaption", {}, backend),
    el("div", { class: "quiet", "aria-hidden": true }, scale),
    svg("svg", frame, bars, svg("line", { x1: 0, x2: width, y1: height / 2, y2: height / 2 })),
  );
}

/** @param {Result | undefined} worst */
function layerCell(worst) {
  if (!worst) return null;
  if (worst.verdict !== "pass") return badge(toneOf(worst.verdict), layerText(worst), resultRoute(worst));
  const bar = el("span", { class: "layer-bar", style: `width: ${160 * sharePlace(layerShare(worst))}px` });
  return el("a", { class: "keep", href: address(resultRoute(worst)) }, bar, layerText(worst));
}

function firstWrongLayers() {
  const fresh = modelResults.filter((result) => isFinding(result) && !isKnown(result));
  return [...groupBy(fresh, (result) => result.backend).values()].map(([first]) =>
    el(
      "p",
      { class: "card" },
      badge("bad", comparison ? "first newly wrong layer" : "first wrong layer", { view: "layers" }),
      ` on ${first.backend}: `,
      el("a", { href: address(resultRoute(first)) }, first.layer),
      ` (${first.op})`,
    ),
  );
}

function layersView() {
  const layers = layersInOrder();
  const backends = distinct(modelResults, "backend");
  const cells = (layer) => [
    layer.name,
    someOf([...new Set(layer.results.map((result) => result.op))]),
    ...backends.map((backend) => layerCell(worstOf(layer.results.filter((result) => result.backend === backend)))),
  ];
  const key =
    "From the model's first layer to its last. Each bar is the largest error there, as a share of its bound. " +
    "One past the dashed line is wrong, and a gap was not checked.";
  const plots = backends.map((backend) => layerPlot(layers, backend));
  return [
    section("Share of the bound used", firstWrongLayers(), el("p", {}, key), el("div", { class: "card" }, plots)),
    section("Layers", el("div", { class: "card" }, pagedTable(["layer", "ops", ...backends], layers, cells))),
  ];
}
