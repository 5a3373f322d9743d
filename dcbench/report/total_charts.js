// Figures of each approach's totals: accuracy, cost and tokens.

const ROLE_TONES = ["main", "warn", "green", "rejected", "wrong", "muted"];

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
const accuracySummary = (cell) =>
  `${markedName(cell)}\n${points(cell.accuracy, 1)}% ${range(cell.accuracy_low, cell.accuracy_high)}`;

function accuracyFigure(group, cells) {
  const draw = (width) => ({
    ...lineUp(cells, width),
    x: {
      label: "accuracy",
      domain: [0, 1],
      ticks: width / 110,
      tickFormat: "%",
      grid: true,
      labelArrow: false,
    },
    marks: [
      Plot.ruleY(cells, {
        y: "index",
        x1: "accuracy_low",
        x2: "accuracy_high",
        stroke: toneOf,
        strokeWidth: 2,
      }),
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
    x: {
      label: "dollars per 100 questions",
      domain: [0, 1.1 * d3.max(cells, x)],
      ticks: width / 110,
      labelArrow: false,
    },
    y: { label: null, nice: true, ticks: 5, tickFormat: "%", grid: true },
    marks: [
      Plot.ruleX(cells, { x, y1: "accuracy_low", y2: "accuracy_high", stroke: toneOf, strokeOpacity: 0.3 }),
      Plot.dot(cells, { x, y: "accuracy", fill: toneOf, r: 4.5 }),
      Plot.text(cells, {
        x,
        y: "accuracy",
        text: (cell) => shorten(markedName(cell), 32),
        stroke: colour("card"),
        fill: "currentColor",
        render: besideDots,
      }),
      tip(cells, {
        x,
        y: "accuracy",
        title: (cell) => `${accuracySummary(cell)}\n${dollars(x(cell))} per 100`,
      }),
    ],
  });
  const frozen = group.cells.some((cell) => cell.method === "frozen") ? ", nor is learning a frozen memory" : "";
  const caption = `Up and to the left is better. Held-out questions are not counted${frozen}.`;
  return figure({ title: "Accuracy against cost", subtitle: groupTitle(group), caption, draw });
}

/** Moves each label to the nearest spot beside its dot that is clear of the other dots and labels. */
function besideDots(index, scales, values, dimensions, context, next) {
  const taken = Array.from(index, (i) => ({ left: values.x[i] - 5, right: values.x[i] + 5, y: values.y[i] }));
  const [x, y] = [values.x.slice(), values.y.slice()];
  for (const i of index) {
    const width = widthOf(values.text[i], 11);
    const spots = d3.cross(
      [0, -11, 11, -22, 22],
      [x[i] + 8, x[i] - 8 - width, x[i] - width / 2],
      (dy, left) => ({ left, right: left + width, y: y[i] + dy }),
    );
    const inside = spots.filter((spot) => spot.left > dimensions.marginLeft && spot.right < dimensions.width);
    const clashes = (spot) =>
      taken.filter(
        (other) => spot.left < other.right && other.left < spot.right && Math.abs(spot.y - other.y) < 10.9,
      ).length;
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
  const roles = Object.keys(cells[0])
    .filter((key) => key.endsWith(suffix))
    .map((key) => key.slice(0, -suffix.length));
  const bars = d3
    .cross(cells, roles, ["input", "output"], (cell, role, way) => ({
      index: cell.index,
      role,
      way,
      tokens: cell[`${role}_${way}_tokens`] / cell.n,
    }))
    .filter((bar) => bar.tokens > 0);
  const tone = (role) => colour(ROLE_TONES[roles.indexOf(role) % ROLE_TONES.length]);
  const stacked = Plot.stackX({
    y: "index",
    x: "tokens",
    title: (bar) => `${bar.role} ${bar.way}\n${count(Math.round(bar.tokens))} tokens a question`,
  });
  const draw = (width) => ({
    ...lineUp(cells, width),
    x: {
      label: "tokens per question",
      ticks: width / 110,
      tickFormat: compact,
      grid: true,
      labelArrow: false,
    },
    legend: [...new Set(bars.map((bar) => bar.role))].map((role) => [role, tone(role), "■"]),
    marks: [
      Plot.barX(bars, {
        ...stacked,
        title: undefined,
        fill: (bar) => tone(bar.role),
        fillOpacity: (bar) => (bar.way === "input" ? 0.5 : 1),
        stroke: colour("card"),
        insetTop: 2,
        insetBottom: 2,
      }),
      tip(bars, { y: stacked.y, x: stacked.x, title: stacked.title, transform: stacked.transform }),
    ],
    opacity: { type: "identity" },
  });
  return figure({
    title: "Tokens by role",
    subtitle: `${groupTitle(group)} · input is pale, output solid`,
    draw,
  });
}
