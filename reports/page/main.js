// The header, and the choice of a view by the address.

const VIEWS = new Map([
  ["overview", { label: "Overview", render: () => el("div", { class: "overview" }, attention(), grid()) }],
  ["layers", { label: "Layers", render: layersView }],
  ["results", { label: "Results", render: resultsView }],
  ["result", { render: resultView }],
  ["speed", { label: "Speed", render: speedView }],
  ["baseline", { label: "Baseline", render: baselineView }],
  ["skipped", { label: "Skipped", render: skippedView }],
  ["environment", { label: "Environment", render: environmentView }],
]);
if (modelResults.length === 0) VIEWS.delete("layers");
if (!comparison) VIEWS.delete("baseline");
if (!results.some((result) => result.timings)) VIEWS.delete("speed");

function tally() {
  const weak = results.filter(isWeak).length;
  const absent = unavailableBackends().map(([name]) => name);
  return el(
    "div",
    { class: "row" },
    Object.entries(report.summary).map(([verdict, count]) =>
      badge(toneOf(verdict), `${whole(count)} ${verdict}`, { view: "results", verdict }),
    ),
    weak > 0 && badge("warn", `${whole(weak)} weak`, { view: "results", verdict: "weak pass" }),
    absent.length > 0 && badge("plain", `${someOf(absent)} cannot run here`, { view: "skipped" }),
    comparison?.left_out > 0 && badge("plain", `${whole(comparison.left_out)} not compared`, { view: "baseline" }),
    comparison?.environment.length > 0 && badge("warn", "the environment changed", { view: "baseline" }),
  );
}

function showHeader() {
  const { status, headline } = report.conclusion;
  const tone = status === 0 ? "good" : "bad";
  const split = headline.indexOf(":");
  const tabs = [...VIEWS]
    .filter(([, { label }]) => label)
    .map(([view, { label }]) => el("a", { href: address({ view }) }, label));
  document.title = `opdiff ${headline}`;
  fill(document.querySelector("header"), {}, [
    el("div", { class: "quiet" }, el("b", {}, "opdiff"), ` · ${report.started} · ${figure(report.seconds, 3)} s`),
    el("h1", { class: tone }, el("b", {}, `${MARKS[tone]} ${headline.slice(0, split)}`), headline.slice(split)),
    tally(),
    el("nav", { "aria-label": "Views" }, tabs),
  ]);
}

function showView() {
  const route = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const view = VIEWS.has(route.view) ? route.view : "overview";
  const main = document.querySelector("main");
  main.replaceChildren();
  fill(main, {}, VIEWS.get(view).render(route));
  for (const tab of document.querySelectorAll("nav a")) {
    if (tab.hash === address({ view })) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
}

/** @param {KeyboardEvent} event */
function searchOnSlash(event) {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  if (!document.querySelector("input")) {
    history.pushState(null, "", address({ view: "results" }));
    showView();
  }
  document.querySelector("input").focus();
}

addEventListener("keydown", searchOnSlash);
addEventListener("hashchange", () => {
  showView();
  scrollTo(0, 0);
  document.querySelector("main").focus({ preventScroll: true });
});
showHeader();
showView();
