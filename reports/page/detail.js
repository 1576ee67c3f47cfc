// All that is known of one result.

/** @param {Output} output */
function worstElements(output) {
  const rows = output.worst.map(({ index, expected, actual, bound, limit }) => {
    // Enough digits to show where the two part, however close they are.
    const digits = [6, 9, 12].find((count) => figure(expected, count - 2) !== figure(actual, count - 2)) ?? 17;
    return [`[${index.join(", ")}]`, figure(expected, digits), figure(actual, digits), figure(limit ?? bound, 2)];
  });
  return el(
    "figure",
    { class: "scroll" },
    el("figcaption", {}, "Worst elements"),
    table("tight", ["index", "expected", "actual", "limit"], rows),
  );
}

/** @param {Output} output */
function outputEvidence(output) {
  if (output.expected_shape || output.actual_shape) {
    return table(
      "tight",
      ["output", "expected", "actual"],
      [[output.name, output.expected_shape, output.actual_shape]],
    );
  }
  if (output.wrong === 0) return null;
  const counts = `: ${whole(output.wrong)} wrong of ${whole(output.checked)} checked`;
  const first = output.first_wrong && `, the first at [${output.first_wrong.join(", ")}]`;
  return [
    el("p", { class: "quiet" }, el("code", {}, output.name), counts, first),
    el(
      "div",
      { class: "evidence" },
      output.worst && worstElements(output),
      output.heat_map && heatMap(output.heat_map),
      output.histogram && histogram(output.histogram),
    ),
  ];
}

/** @param {string} command */
function commandLine(command) {
  const code = el("code", {}, command);
  const button = el("button", { onclick: copy, "aria-live": "polite" }, "Copy");
  async function copy() {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(command);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Press Ctrl-C"; // Browsers lend the clipboard to no page served over plain HTTP.
    }
  }
  return el("div", { class: "command" }, code, button);
}

/** As in "input: f32 [2, 3], strides [1, 2]". @param {Record<string, any>} input */
function inputText({ name, dtype, shape, strides, offset }) {
  const layout = [strides && `, strides [${strides.join(", ")}]`, offset && `, offset ${offset}`].filter(Boolean);
  return `${name}: ${dtype} [${shape.join(", ")}]${layout.join("")}`;
}

/** The diagnosis, its evidence, and how to see it again. @param {Result} result */
function diagnosis(result) {
  return [
    result.message && el("p", {}, result.message),
    isWeak(result) && el("p", {}, "The bounds are so wide that this pass proves little."),
    facts([
      ["Inputs", result.inputs?.length > 0 && result.inputs.map((input) => el("div", {}, inputText(input)))],
      [
        "Arguments",
        Object.entries(result.attrs ?? {})
          .map(([name, value]) => `${name} = ${value}`)
          .join(", "),
      ],
      ["Baseline", result.change?.message],
      ["Needs", result.needs.join(" or ")],
      ["Signal", result.signal],
    ]),
    result.outputs.map(outputEvidence),
    result.log && [el("h3", {}, "The backend's last output"), preformatted(result.log)],
    result.backtrace && [el("h3", {}, "Backtrace"), preformatted(result.backtrace)],
    result.abridged &&
      el("p", { class: "quiet" }, "This page is too full for this finding's plots and log. They are in report.json."),
    result.reproduce && commandLine(result.reproduce),
  ];
}

/** @param {Output[]} outputs */
function outputTable(outputs) {
  const rows = outputs.map((output) => [
    output.name,
    ...[output.elements, output.checked, output.undecidable ?? 0, output.wrong].map(whole),
    shareText(output.bound_used),
  ]);
  const headings = ["output", "elements", "checked", "undecidable", "wrong", "bound used"];
  return el("div", { class: "scroll" }, table("tight", headings, rows));
}

/** @param {Route} route */
function resultView(route) {
  const result = results.find((item) =>
    ["case", "backend", "variant"].every((key) => item[key] === (route[key] ?? "")),
  );
  if (!result)
    return section("No such result", el("p", {}, `This run has no result for ${route.case} on ${route.backend}.`));
  const source = /^https?:\/\//.test(result.source)
    ? el("a", { href: result.source, rel: "noreferrer" }, result.source)
    : result.source;
  return section(
    [verdictBadge(result), " ", result.case, el("span", { class: "quiet" }, ` on ${backendText(result)}`)],
    el("div", { class: "card" }, diagnosis(result)),
    el(
      "div",
      { class: "card" },
      result.outputs.length > 0 && outputTable(result.outputs),
      facts([
        ["Op", `${result.op}, ${result.dtype}`],
        ["Algorithm", result.algorithm],
        ["Allowed", result.allowed.join(", ")],
        ["Time", `${figure(result.seconds, 3)} s`],
        ...(result.timings ?? []).map((timing) => [
          `Timed ${timing.pass}`,
          [durationText(timing.median_s), ...timingFacts(timing), amount(timing.runs, "run")].join(" · "),
        ]),
        ["Case hash", result.case_hash],
        ["Source", source],
      ]),
    ),
  );
}
