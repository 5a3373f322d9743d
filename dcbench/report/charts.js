// The figures of one task and model. Approaches are told apart by panel or label, never by colour alone.

const PANEL_WIDTH = 250;
const PANEL_HEIGHT = 165;
const ROLE_TONES = ["main", "warn", "green", "rejected", "sky", "muted"];

async function chartsView() {
  const shard = currentShard();
  const { group } = shard.cell;
  const cells = group.cells.filter((cell) => cell.n > 0);
  const curves = new Map(await Promise.all(cells.map(async (cell) => [cell, await curvesOf(cell)])));
  const measure = address().get("measure") === "recent" ? "recent" : "so_far";
  const measures = { so_far: "Accuracy so far", recent: `Accuracy on the last ${sweep.window} questions` };
  const bar = h(
    ".bar",
    shardPickers(shard, ["Task", "Model"]),
    picker("Learning curve", Object.entries(measures), measure, (measure) => go({ measure })),
  );
  if (!cells.length) return [bar, note("No question has been answered yet.")];
  const learning = curveFigure(group, curves, measure, {
    title: measures[measure],
    axis: "questions answered",
    caption: "Question difficulty moves both lines. Learning shows as a growing gap from the control.",
  });
  const heldOut = curveFigure(group, curves, "held_out", {
    title: "Accuracy on held-out questions",
    axis: "questions learned from",
    caption: "The same questions at each checkpoint, answered with the memory frozen. They are never learned from.",
  });
  const inCard = (content) => content && card(null, content);
  return [
    bar,
    inCard(learning),
    inCard(heldOut),
    h(".columns", inCard(accuracyFigure(group, cells)), inCard(costFigure(group, cells))),
    inCard(tokenFigure(group, cells)),
    inCard(await sizeFigure(group, cells)),
    cells.some((cell) => cell.cost_usd == null || cell.input_tokens == null) &&
      note("Cost and token figures leave out approaches for which these are unknown, as in imported runs."),
  ];
}

/** A panel for each cell, in as many columns as fit. */
function panels(cells, width) {
  const fitting = Math.max(width < 600 ? 2 : 1, Math.floor(width / PANEL_WIDTH));
  const rows = Math.ceil(cells.length / fitting);
  const columns = Math.ceil(cells.length / rows);
  const place = { fx: ({ cell }) => cells.indexOf(cell) % columns, fy: ({ cell }) => Math.floor(cells.indexOf(cell) / columns) };
  const name = ({ cell }) => shorten(markedName(cell), Math.floor((width - 50) / columns / 3.6));
  const naming = { ...place, text: name, frameAnchor: "top-left", lineAnchor: "bottom", dy: -6, fontWeight: 600, fontSize: 12 };
  const layout = {
    height: 60 + rows * (columns < 3 && width > 600 ? 1.3 : 1) * PANEL_HEIGHT,
    marginTop: 34,
    marginBottom: 36,
    marginLeft: 42,
    marginRight: 10,
    fx: { axis: null, padding: 0.1 },
    fy: { axis: null, padding: 0.22 },
  };
  const titles = Plot.text(cells.map((cell) => ({ cell })), { ...naming, lineWidth: (width - 50) / columns / 14 });
  return { place, layout, titles, x: { ticks: width / columns / 70, tickFormat: wholeNumbers, labelArrow: false, labelAnchor: "center" } };
}

function curveFigure(group, curves, kind, { title, axis, caption }) {
  const drawn = [...curves.keys()].filter((cell) => curves.get(cell)[kind].length);
  if (!drawn.length) return null;
  const control = drawn.find((cell) => cell.approach === cell.control);
  const cells = drawn.length > 1 ? drawn.filter((cell) => cell !== control) : drawn;
  const pointsOf = (source, cell) => curves.get(source)[kind].map((point) => ({ ...point, cell }));
  const own = cells.flatMap((cell) => pointsOf(cell, cell));
  const controls = control && drawn.length > 1 ? cells.flatMap((cell) => pointsOf(control, cell)) : [];
  const describe = ({ x, value, low, high, seeds }) =>
    `${count(x)} ${axis}\n${points(value, 1)}% ${range(low, high)}\n${plural(seeds, "seed")}`;
  const draw = (width) => {
    const { place, layout, titles, x } = panels(cells, width);
    const line = { ...place, x: "x", y: "value", marker: kind === "held_out" || own.length === cells.length ? "dot" : null };
    const band = { ...place, x: "x", y1: "low", y2: "high" };
    const bands = own.some((point) => point.seeds > 1) ? "95% interval over seeds" : "95% Wilson interval, one order";
    return {
      ...layout,
      x: { ...x, label: axis, zero: true },
      y: { label: null, domain: [0, 1], ticks: 4, tickFormat: "%", grid: true },
      legend: [
        ["approach", colour("main"), "━"],
        ...(controls.length ? [[`control: ${markedName(control)}`, colour("muted"), "╍"]] : []),
        [bands, `${colour("main")}55`, "■"],
      ],
      marks: [
        Plot.areaY(controls, { ...band, fill: colour("muted"), fillOpacity: 0.12 }),
        Plot.areaY(own, { ...band, fill: colour("main"), fillOpacity: 0.16 }),
        Plot.lineY(controls, { ...line, stroke: colour("muted"), strokeDasharray: "4,3" }),
        Plot.lineY(own, { ...line, stroke: colour("main"), strokeWidth: 2 }),
        titles,
        tip(own, { ...place, x: "x", y: "value", title: describe }, Plot.pointerX),
      ],
    };
  };
  return figure({ title, subtitle: groupTitle(group), caption, draw });
}

/** Plot's options for a chart with a line for each cell. */
function lineUp(cells, width, lineHeight = 28) {
  const label = (index) => shorten(markedName(sweep.cells[index]), Math.floor(width / 15));
  const domain = cells.map((cell) => cell.index);
  return {
    height: 50 + lineHeight * cells.length,
    marginTop: 6,
    marginBottom: 36,
    marginLeft: 14 + d3.max(domain, (index) => widthOf(label(index), 11)),
    y: { type: "band", label: null, domain, tickFormat: label, tickSize: 0 },
  };
}

const toneOf = (cell) => colour(cell.approach === cell.control ? "muted" : "main");
const accuracySummary = (cell) => `${markedName(cell)}\n${points(cell.accuracy, 1)}% ${range(cell.accuracy_low, cell.accuracy_high)}`;

function accuracyFigure(group, cells) {
  const draw = (width) => ({
    ...lineUp(cells, width),
    x: { label: "accuracy", domain: [0, 1], ticks: width / 110, tickFormat: "%", grid: true, labelArrow: false },
    marks: [
      Plot.ruleY(cells, { y: "index", x1: "accuracy_low", x2: "accuracy_high", stroke: toneOf, strokeWidth: 2 }),
      Plot.dot(cells, { y: "index", x: "accuracy", fill: toneOf, r: 4.5 }),
      tip(cells, { y: "index", x: "accuracy", title: accuracySummary }, Plot.pointerY),
    ],
  });
  return figure({ title: "Accuracy, with 95% intervals", subtitle: groupTitle(group), draw });
}

function costFigure(group, answering) {
  const cells = answering.filter((cell) => cell.cost_usd != null);
  if (!cells.some((cell) => cell.cost_usd > 0)) return null;
  const x = (cell) => (100 * cell.cost_usd) / cell.n;
  const draw = (width) => ({
    height: Math.max(260, 50 + 28 * cells.length),
    marginTop: 14,
    marginBottom: 36,
    x: { label: "dollars per 100 questions", domain: [0, 1.1 * d3.max(cells, x)], ticks: width / 110, labelArrow: false },
    y: { label: null, domain: [0, 1], ticks: 5, tickFormat: "%", grid: true },
    marks: [
      Plot.ruleX(cells, { x, y1: "accuracy_low", y2: "accuracy_high", stroke: toneOf, strokeOpacity: 0.3 }),
      Plot.dot(cells, { x, y: "accuracy", fill: toneOf, r: 4.5 }),
      Plot.text(cells, { x, y: "accuracy", text: (cell) => shorten(markedName(cell), 32), stroke: colour("card"), fill: "currentColor", render: besideDots }),
      tip(cells, { x, y: "accuracy", title: (cell) => `${accuracySummary(cell)}\n${dollars(x(cell))} per 100` }),
    ],
  });
  const caption = "Up and to the left is better. Held-out questions are not counted.";
  return figure({ title: "Accuracy against cost", subtitle: groupTitle(group), caption, draw });
}

/** Moves each label to the nearest spot beside its dot that is clear of the other dots and labels. */
function besideDots(index, scales, values, dimensions, context, next) {
  const taken = Array.from(index, (i) => ({ left: values.x[i] - 5, right: values.x[i] + 5, y: values.y[i] }));
  const [x, y] = [values.x.slice(), values.y.slice()];
  for (const i of index) {
    const width = widthOf(values.text[i], 11);
    const spots = d3.cross([0, -11, 11, -22, 22], [x[i] + 8, x[i] - 8 - width, x[i] - width / 2], (dy, left) => ({ left, right: left + width, y: y[i] + dy }));
    const inside = spots.filter((spot) => spot.left > dimensions.marginLeft && spot.right < dimensions.width);
    const clashes = (spot) => taken.filter((other) => spot.left < other.right && other.left < spot.right && Math.abs(spot.y - other.y) < 10.9).length;
    const spot = d3.least(inside, clashes) ?? spots[0];
    taken.push(spot);
    [x[i], y[i]] = [spot.left + width / 2, spot.y];
  }
  return next(index, scales, { ...values, x, y }, dimensions, context);
}

function tokenFigure(group, answering) {
  const cells = answering.filter((cell) => cell.input_tokens != null && cell.output_tokens != null);
  if (!cells.length) return null;
  const suffix = "_input_tokens";
  const roles = Object.keys(cells[0]).filter((key) => key.endsWith(suffix)).map((key) => key.slice(0, -suffix.length));
  const bars = d3
    .cross(cells, roles, ["input", "output"], (cell, role, way) => ({ index: cell.index, role, way, tokens: cell[`${role}_${way}_tokens`] / cell.n }))
    .filter((bar) => bar.tokens > 0);
  const tone = (role) => colour(ROLE_TONES[roles.indexOf(role) % ROLE_TONES.length]);
  const stacked = Plot.stackX({ y: "index", x: "tokens", title: (bar) => `${bar.role} ${bar.way}\n${count(Math.round(bar.tokens))} tokens a question` });
  const draw = (width) => ({
    ...lineUp(cells, width),
    x: { label: "tokens per question", ticks: width / 110, tickFormat: "~s", grid: true, labelArrow: false },
    legend: [...new Set(bars.map((bar) => bar.role))].map((role) => [role, tone(role), "■"]),
    marks: [
      Plot.barX(bars, { ...stacked, title: undefined, fill: (bar) => tone(bar.role), fillOpacity: (bar) => (bar.way === "input" ? 0.5 : 1), stroke: colour("card"), insetTop: 2, insetBottom: 2 }),
      tip(bars, { y: stacked.y, x: stacked.x, title: stacked.title, transform: stacked.transform }),
    ],
    opacity: { type: "identity" },
  });
  return figure({ title: "Tokens by role", subtitle: `${groupTitle(group)} · input is pale, output solid`, draw });
}

async function sizeFigure(group, answering) {
  const cells = answering.filter((cell) => cell.shards.some((shard) => shard.memory));
  if (!cells.length) return null;
  const sizes = async (shard) => (await resultsOf(shard)).learning.map((row) => ({ ...row, cell: shard.cell, shard: shard.index }));
  const rows = (await Promise.all(cells.flatMap((cell) => cell.shards).map(sizes))).flat().filter((row) => row.size != null);
  const draw = (width) => {
    const { place, layout, titles, x } = panels(cells, width);
    const at = { ...place, x: "position", y: "size" };
    return {
      ...layout,
      x: { ...x, label: "position" },
      y: { label: null, zero: true, nice: true, ticks: 4, tickFormat: "~s", grid: true },
      legend: [["characters, a line for each seed", colour("main"), "━"], ...signLegend(rows)],
      marks: [
        Plot.lineY(rows, { ...at, z: "shard", stroke: colour("main"), strokeOpacity: 0.8 }),
        signMarks(rows, at),
        titles,
        tip(rows, { ...at, title: sizeSummary }),
      ],
    };
  };
  const onPick = (row) => (location.hash = linkTo("history", sweep.shards[row.shard], row));
  return figure({ title: "Memory size", subtitle: groupTitle(group), caption: "Click a point to see that version.", draw, onPick });
}
