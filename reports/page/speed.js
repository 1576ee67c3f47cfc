// The timings of `opdiff bench`, with backends side by side.

const LIMITS = { copy: "the copy rate", gemm: "the GEMM peak" };

/** @param {number} seconds */
function durationText(seconds) {
  if (seconds >= 1) return `${figure(seconds, 3)} s`;
  return seconds >= 1e-3 ? `${figure(seconds * 1e3, 3)} ms` : `${figure(seconds * 1e6, 3)} µs`;
}

/** @param {Result} result @param {string} pass */
function timingOf(result, pass) {
  return result.timings?.find((timing) => timing.pass === pass);
}

/** @param {Record<string, any>} timing */
function timingFacts(timing) {
  const spread = `${durationText(timing.low_s)} to ${durationText(timing.high_s)}`;
  return [spread, timing.limit ? `${figure(100 * timing.share, 2)}% of ${LIMITS[timing.limit]}` : "no peak"];
}

/** The quickest variant, beside any that failed. @param {Result[]} own @param {string} pass @param {number} best */
function speedCell(own, pass, best) {
  const timed = own.filter((result) => timingOf(result, pass));
  const [quickest] = timed.sort((a, b) => timingOf(a, pass).median_s - timingOf(b, pass).median_s);
  const untimed = own.find(isFinding) ?? (quickest ? null : own[0]);
  const verdict = untimed && badge(toneOf(untimed.verdict), untimed.verdict, resultRoute(untimed));
  if (!quickest) return verdict;
  const timing = timingOf(quickest, pass);
  const time = el("a", { href: address(resultRoute(quickest)) }, durationText(timing.median_s));
  return [
    timing.median_s === best ? el("b", {}, time) : [time, ` ${figure(timing.median_s / best, 2)}×`],
    [...timingFacts(timing), quickest.variant].map((fact) => fact && el("div", { class: "quiet" }, fact)),
    verdict,
  ];
}

/** @param {Result} result @param {Record<string, any>} timing */
function peakFact(result, { limit, peak, no_limit }) {
  if (limit === "copy") return `Copy rate: ${figure(peak / 1e9, 3)} GB/s`;
  if (limit === "gemm") return `GEMM peak in ${result.dtype}: ${figure(peak / 1e9, 3)} GFLOP/s`;
  return `No peak: ${no_limit ?? "the report does not say why"}`;
}

function peakFacts() {
  const peaks = results.flatMap((result) => (result.timings ?? []).map((timing) => peakFact(result, timing)));
  return [...new Set(peaks)].sort().map((text) => el("div", {}, text));
}

function speedView() {
  const backends = distinct(results, "backend");
  const rows = [...groupBy(results, (result) => result.case).values()].flatMap((own) =>
    ["forward", "backward"].filter((pass) => own.some((result) => timingOf(result, pass))).map((pass) => ({ own, pass })),
  );
  const cells = ({ own, pass }) => {
    const best = Math.min(...own.map((result) => timingOf(result, pass)?.median_s ?? Infinity));
    const of = (backend) => own.filter((result) => result.backend === backend);
    return [own[0].case, pass, ...backends.map((backend) => speedCell(of(backend), pass, best))];
  };
  const key = "The median of each backend's quickest variant, and the 10th to the 90th percentile. The best is bold.";
  return [
    section("Speed", el("p", {}, key), el("div", { class: "card" }, pagedTable(["case", "pass", ...backends], rows, cells))),
    section("Measured on this machine", el("div", { class: "card" }, peakFacts())),
  ];
}
