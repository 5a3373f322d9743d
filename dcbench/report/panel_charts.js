// Figures that follow a run, with a panel for each approach.

const PANEL_WIDTH = 250;
const PANEL_HEIGHT = 165;

/** A panel for each cell, in as many columns as fit. */
function panels(cells, width) {
  const fitting = Math.max(width < 600 ? 2 : 1, Math.floor(width / PANEL_WIDTH));
  const rows = Math.ceil(cells.length / fitting);
  const columns = Math.ceil(cells.length / rows);
  const place = {
    fx: ({ cell }) => cells.indexOf(cell) % columns,
    fy: ({ cell }) => Math.floor(cells.indexOf(cell) / columns),
  };
  const name = ({ cell }) => shorten(markedName(cell), Math.floor((width - 50) / columns / 3.6));
  const naming = {
    ...place,
    text: name,
    frameAnchor: "top-left",
    lineAnchor: "bottom",
    dy: -6,
    fontWeight: 600,
    fontSize: 12,
  };
  const layout = {
    height: 60 + rows * (columns < 3 && width > 600 ? 1.3 : 1) * PANEL_HEIGHT,
    marginTop: 34,
    marginBottom: 36,
    marginLeft: 42,
    marginRight: 10,
    fx: { axis: null, padding: columns > 1 ? 0.1 : 0 },
    fy: { axis: null, padding: rows > 1 ? 0.22 : 0 },
  };
  const titles = Plot.text(
    cells.map((cell) => ({ cell })),
    { ...naming, lineWidth: (width - 50) / columns / 14 },
  );
  return {
    place,
    layout,
    titles,
    x: { ticks: width / columns / 70, tickFormat: wholeNumbers, labelArrow: false, labelAnchor: "center" },
  };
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
    const line = {
      ...place,
      x: "x",
      y: "value",
      marker: kind === "held_out" || own.length === cells.length ? "dot" : null,
    };
    const band = { ...place, x: "x", y1: "low", y2: "high" };
    const bands = own.some((point) => point.seeds > 1)
      ? "95% interval over seeds"
      : "95% Wilson interval, one order";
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

async function sizeFigure(group, answering) {
  const cells = answering.filter((cell) => cell.shards.some((shard) => shard.memory));
  if (!cells.length) return null;
  const sizes = async (shard) =>
    (await resultsOf(shard)).learning.map((row) => ({ ...row, cell: shard.cell, shard: shard.index }));
  const rows = (await Promise.all(cells.flatMap((cell) => cell.shards).map(sizes)))
    .flat()
    .filter((row) => row.size != null);
  const draw = (width) => {
    const { place, layout, titles, x } = panels(cells, width);
    const at = { ...place, x: "position", y: "size" };
    return {
      ...layout,
      x: { ...x, label: "position" },
      y: { label: null, zero: true, nice: true, ticks: 4, tickFormat: compact, grid: true },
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
  return figure({
    title: "Memory size",
    subtitle: groupTitle(group),
    caption: "Click a point to see that version.",
    draw,
    onPick,
  });
}
