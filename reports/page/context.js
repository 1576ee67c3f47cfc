// The views around the results: the baseline comparison, the skips and the environment.

function baselineView() {
  const versions = comparison.environment.map(({ name, was, now }) => [name, was, now]);
  const cards = Object.keys(CHANGES)
    .map((kind) => changeCard(kind, true))
    .filter(Boolean);
  return [
    section(
      ["Compared with ", el("code", {}, comparison.baseline)],
      comparison.left_out > 0 &&
        el(
          "p",
          {},
          `Not compared: ${amount(comparison.left_out, "result")} of the baseline, outside this run's filter or shard.`,
        ),
      cards.length > 0 ? cards : el("p", { class: "card" }, "No result changed."),
    ),
    section(
      "What differs in the environment",
      el(
        "div",
        { class: "card scroll" },
        versions.length > 0 ? table("wide", ["what", "was", "now"], versions) : "Nothing.",
      ),
    ),
  ];
}

/** @param {Result[]} group */
function skipCard(group) {
  const scope = `${amount(group.length, "result")} · ${group[0].backend} · ${someOf(distinct(group, "op"))}`;
  const cells = (result) => [resultLink(result), result.variant, result.message];
  return foldedCard("plain", [el("b", {}, causeOf(group[0])), el("span", { class: "quiet" }, scope)], () =>
    pagedTable(["case", "variant", "reason"], group, cells, 25),
  );
}

function unavailableBackends() {
  return Object.entries(report.environment.backends).filter(([, backend]) => backend.unavailable);
}

function skippedView() {
  const groups = groupByCause(results.filter((result) => result.verdict === "skip"));
  const absent = unavailableBackends().map(([name, backend]) => [name, backend.unavailable]);
  const list = el("div", {}, groups.length === 0 && el("p", { class: "card" }, "No case was skipped."));
  return [
    absent.length > 0 && section("Backends that cannot run here", el("div", { class: "card" }, facts(absent))),
    section("Skipped, and why", list, pager(list, groups, skipCard, 50)),
  ];
}

function environmentView() {
  const { opdiff, cpu, variables, backends } = report.environment;
  const { index, count } = report.shard;
  const run = facts([
    ["Command", el("code", {}, report.command)],
    ["Started", report.started],
    ["Time", `${figure(report.seconds, 3)} s`],
    ["Shard", count > 1 && `${index} of ${count}`],
    ["opdiff", opdiff],
    ["Processor", cpu],
    ...Object.entries(variables).map(([name, value]) => [name, el("code", {}, value)]),
  ]);
  const cards = Object.entries(backends).map(([name, backend]) =>
    el(
      "div",
      { class: "card" },
      el("h3", {}, name),
      facts([["Cannot run", backend.unavailable], ["Device", backend.device], ...Object.entries(backend.libraries)]),
    ),
  );
  return [section("This run", el("div", { class: "card" }, run)), section("Backends", cards)];
}
