// What needs attention: work that did not run, findings grouped by cause, and coverage that was lost.

/** @param {string} tone @param {Child} summary @param {() => Child} body called when the card first opens */
function foldedCard(tone, summary, body, open = false) {
  const card = el("details", { class: `card ${tone}`, open, ontoggle: addBody }, el("summary", {}, summary));
  function addBody() {
    if (card.open && card.children.length === 1) card.append(el("div", {}, body()));
  }
  addBody();
  return card;
}

/** @param {string[]} names */
function someOf(names) {
  return names.length > 4 ? `${names.slice(0, 3).join(", ")} and ${names.length - 3} more` : names.join(", ");
}

/** @param {Result[]} group @param {number} index */
function findingCard(group, index) {
  const [example, ...others] = group;
  const scope = [
    amount(group.length, "result"),
    example.backend,
    someOf(distinct(group, "op")),
    someOf(distinct(group, "dtype")),
  ];
  const summary = [
    verdictBadge(example),
    el("b", {}, causeOf(example)),
    el("span", { class: "quiet" }, scope.join(" · ")),
  ];
  const body = () => [
    el("h3", {}, resultLink(example), el("span", { class: "quiet" }, ` on ${backendText(example)}`)),
    diagnosis(example),
    others.length > 0 &&
      pagedTable(
        [`${whole(others.length)} more like it`, others.some((result) => result.variant) && "variant"],
        others,
        (result) => [resultLink(result), result.variant],
        3,
      ),
  ];
  return foldedCard(isKnown(example) ? "warn" : "bad", summary, body, index === 0 && !isKnown(example));
}

/** @param {Result[][]} groups */
function findingCards(groups) {
  const list = el("div", {});
  return [list, el("p", {}, pager(list, groups, findingCard, 50))];
}

/** @param {string} kind */
function changeCard(kind, open = false) {
  const changes = comparison?.[kind] ?? [];
  if (changes.length === 0) return null;
  const { tone, label } = CHANGES[kind];
  const cells = (change) => [
    "result" in change ? resultLink(change) : change.case,
    backendText(change),
    change.message,
  ];
  const summary = [badge(tone, label), el("span", { class: "quiet" }, amount(changes.length, "result"))];
  return foldedCard(tone, summary, () => pagedTable(["case", "backend", "change"], changes, cells, 25), open);
}

function attention() {
  const groups = groupByCause(results.filter(isFinding));
  const fresh = groups.filter((group) => !isKnown(group[0]));
  const known = groups.filter((group) => isKnown(group[0]));
  const { status, shortfall } = report.conclusion;
  const calm =
    status === 0 &&
    el(
      "p",
      { class: "card" },
      badge("good", "nothing"),
      comparison ? " No result regressed." : " No result is a finding.",
    );
  return el(
    "div",
    {},
    section(
      "Needs attention",
      calm,
      shortfall && el("p", { class: "card" }, badge("bad", "incomplete"), ` This run is not whole: ${shortfall}.`),
      firstWrongLayers(),
      changeCard("lost_coverage", fresh.length === 0),
      findingCards(fresh),
      changeCard("bound_grew"),
    ),
    known.length > 0 && section("Known failures", findingCards(known)),
  );
}
