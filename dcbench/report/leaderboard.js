// The leaderboard. Its numbers are those of `dcbench leaderboard`; the page only sorts and filters them.

const ROWS_SHOWN = 150;
const FAULTS = ["no_answer", "truncated", "refused", "overflow", "rejected_sheets"];
const METHODS = {
  wilson: "Accuracy has a 95% Wilson interval.",
  t: "Over several seeds, each seed is one observation, with a 95% t interval and test.",
  mcnemar:
    "On one order, questions are paired (exact McNemar test), which leaves out the variance between orders.",
};

const BOARD_COLUMNS = [
  { title: "#", key: "rank", ascending: true, show: (cell) => `${cell.rank ?? "–"}` },
  { title: "Approach", key: "approach", ascending: true, kind: "name", show: approachCell },
  { title: "Accuracy %", key: "accuracy", kind: "estimate", show: accuracyCell },
  { title: "Against control", key: "difference", kind: "estimate", show: differenceCell },
  { title: "p (Holm)", key: "p_holm", ascending: true, show: (cell) => pValue(cell.p_holm) },
  { title: "Questions", key: "n", show: answered },
  { title: "Cost", key: "cost_usd", ascending: true, show: (cell) => dollars(cell.cost_usd) },
  { title: "Per right", key: "cost_per_correct_usd", ascending: true, show: perRight },
];

function perRight(cell) {
  return cell.cost_per_correct_usd == null ? "–" : dollars(cell.cost_per_correct_usd);
}

function answered({ n, planned, seeds }) {
  if (n < planned) return `${count(n)} of ${count(planned)}`;
  return seeds < 2 ? count(n) : n % seeds ? `${count(n)} in ${seeds}` : `${seeds} × ${count(n / seeds)}`;
}

function approachCell(cell, grouped) {
  const [shard] = cell.shards;
  const faults = FAULTS.filter((name) => cell[name]).map((name) => `${words(name)}: ${count(cell[name])}`);
  return [
    h("a", { href: linkTo(shard.memory ? "history" : "questions", shard) }, cell.approach),
    markBadges(marksOf(cell).filter((mark) => !grouped || mark !== "simulated")),
    !grouped && h("small", `${cell.task} · ${cell.model}`),
    faults.length > 0 && h("small", faults.join(" · ")),
  ];
}

function accuracyCell({ accuracy, accuracy_low: low, accuracy_high: high }) {
  if (accuracy == null) return "–";
  return h(
    "",
    h("b", points(accuracy, 1)),
    h("small", range(low, high)),
    intervalBar([0, 1], accuracy, low, high),
  );
}

function differenceCell(cell) {
  const { difference, difference_low: low, difference_high: high } = cell;
  if (difference == null) return h("span.muted", cell.approach === cell.control ? "control" : "–");
  const reach =
    d3.max(sweep.cells, (each) =>
      Math.max(-(each.difference_low ?? each.difference), each.difference_high ?? each.difference),
    ) || 1;
  const title = `Won ${cell.wins}, lost ${cell.losses} of ${cell.paired_n} against ${cell.control}`;
  return h(
    "",
    h("b", h("a", { href: linkTo("splits", cell.shards[0]), title }, points(difference, 1, "always"))),
    h("small", range(low, high, "always")),
    intervalBar([-reach, reach], difference, low, high),
  );
}

function intervalBar(domain, value, low, high) {
  const at = (x) => `${d3.scaleLinear(domain, [0, 100])(x)}%`;
  const svg = d3.create("svg").attr("class", "interval").attr("aria-hidden", true);
  const line = (kind, from, to, y1 = "50%", y2 = "50%") =>
    svg
      .append("line")
      .attr("class", kind)
      .attr("x1", at(from))
      .attr("x2", at(to))
      .attr("y1", y1)
      .attr("y2", y2);
  line("track", ...domain);
  if (domain[0] < 0) line("zero", 0, 0, 0, "100%");
  if (low != null) line("spread", low, high);
  svg.append("circle").attr("cx", at(value)).attr("cy", "50%").attr("r", 4);
  return svg.node();
}

function leaderboardCard() {
  const columns = BOARD_COLUMNS.filter(
    ({ key }) => key === "rank" || sweep.cells.some((cell) => cell[key] != null),
  );
  const sorted = columns.find(({ key }) => key === address().get("sort"));
  const ascending = sorted && Boolean(sorted.ascending) !== address().has("reversed");
  const header = (column) => {
    const isLastStep = column === sorted && address().has("reversed");
    const changes = {
      sort: isLastStep ? null : column.key,
      reversed: column === sorted && !isLastStep ? 1 : null,
    };
    return h(
      `th.${column.kind ?? "number"}`,
      { scope: "col", "aria-sort": column === sorted ? (ascending ? "ascending" : "descending") : null },
      h("button", { type: "button", id: `sort-${column.key}`, onclick: () => go(changes) }, column.title),
    );
  };
  const body = h("tbody");
  const fill = (most = ROWS_SHOWN) => {
    const wanted = filter.value.toLowerCase().split(/\s+/);
    const order = ascending ? d3.ascending : d3.descending;
    let cells = sweep.cells.filter((cell) => {
      const names = [cell.task, cell.model, cell.approach, cell.marks].join(" ").toLowerCase();
      return wanted.every((word) => names.includes(word));
    });
    if (sorted) cells = d3.sort(cells, (a, b) => order(a[sorted.key], b[sorted.key]));
    const wide = (...children) => h("tr", h("td", { colspan: columns.length }, children));
    const showAll = h(
      "button.more",
      { type: "button", onclick: () => fill(Infinity) },
      `Show all ${count(cells.length)} rows`,
    );
    body.replaceChildren(
      ...boardRows(cells.slice(0, most), columns, !sorted),
      ...(cells.length > most ? [wide(showAll)] : cells.length ? [] : [wide("No row has those words.")]),
    );
  };
  const oninput = () => {
    history.replaceState(null, "", link({ filter: filter.value || null }));
    fill();
  };
  const placeholder = "Filter by task, model or approach";
  const filter = h("input", {
    type: "search",
    id: "filter",
    placeholder,
    "aria-label": placeholder,
    value: address().get("filter"),
    oninput,
  });
  fill();
  return card(
    null,
    h(".bar", h("h2", "Leaderboard"), filter),
    h(".scrolls", h("table", h("thead", h("tr", columns.map(header))), body)),
    boardNotes(),
  );
}

function boardRows(cells, columns, grouped) {
  return cells.flatMap((cell, index) => {
    const row = h(
      "tr.cell",
      columns.map(({ kind, show }) => h(`td.${kind ?? "number"}`, show(cell, grouped))),
    );
    if (!grouped || cell.group === cells[index - 1]?.group) return [row];
    const charts = h("a", { href: linkTo("charts", cell.shards[0]) }, groupTitle(cell.group));
    return [h("tr.group", h("th", { colspan: columns.length, scope: "rowgroup" }, charts)), row];
  });
}

function boardNotes() {
  const used = (method) => sweep.cells.some((cell) => cell.interval === method || cell.test === method);
  const controls = [...new Set(sweep.cells.map((cell) => cell.control).filter(Boolean))];
  const tests = sweep.cells.filter((cell) => cell.p_value != null).length;
  const marks = new Set(sweep.cells.flatMap(marksOf));
  const sentences = [
    ...Object.keys(METHODS)
      .filter(used)
      .map((method) => METHODS[method]),
    controls.length && `Differences are in points from ${controls.join(" or ")}, on shared questions.`,
    tests > 1 && `Holm adjusts p for all ${tests} tests, whatever the filter shows.`,
    sweep.cells.every((cell) => cell.cost_usd == null) && "Costs are unknown.",
    sweep.cells.some((cell) => cell.holdout_accuracy != null) &&
      "This table covers the learning questions. Charts has the held-out ones.",
    sweep.cells.some((cell) => cell.method === "frozen") && "A frozen memory's cost leaves out learning it.",
  ];
  return [
    note(sentences.filter(Boolean).join(" ")),
    [...marks].map((mark) => note(markBadges([mark]), " ", meaningOf(mark))),
  ];
}
