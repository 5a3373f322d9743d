// One shard's sheet size along its run, with what went wrong marked on the curve.

const SHEET_SIGNS = [
  {
    label: "holds a placeholder",
    glyph: "◆",
    symbol: "diamond2",
    tone: "warn",
    r: 2.6,
    has: (row) => row.placeholder,
  },
  {
    label: "proposal rejected",
    glyph: "✕",
    symbol: "times",
    tone: "rejected",
    r: 4.5,
    has: (row) => row.rejected > 0,
  },
  { label: "lost over half", glyph: "●", symbol: "circle", tone: "wrong", r: 5, has: (row) => row.shrank },
];

const signsOf = (row) => SHEET_SIGNS.filter((sign) => sign.has(row));

/** Whether something went wrong at this very step. A placeholder stays in the sheet long after. */
function isFault(row, index, rows) {
  return (
    row.shrank || row.rejected > 0 || (row.placeholder && (row.growth < 0 || !rows[index - 1]?.placeholder))
  );
}

function signMarks(rows, place) {
  return SHEET_SIGNS.map(({ has, symbol, tone, r }) =>
    Plot.dot(rows.filter(has), { ...place, symbol, r, stroke: colour(tone), strokeWidth: 2 }),
  );
}

function signLegend(rows) {
  const present = SHEET_SIGNS.filter((sign) => rows.some(sign.has));
  return present.map((sign) => [
    sign.label,
    colour(sign.tone),
    sign.glyph.replace("◆", "◇").replace("●", "○"),
  ]);
}

function sizeSummary(row) {
  const change = row.growth == null ? "" : ` (${signed(row.growth)})`;
  const lines = [`Position ${row.position}`, `${count(row.size)} characters${change}`];
  return [...lines, ...signsOf(row).map((sign) => sign.label)].join("\n");
}

function sheetFigure(shard, rows, chosen, { title, caption, height }) {
  const place = { x: "position", y: "size" };
  const last = Math.max(1, rows.at(-1).position);
  const flag = {
    x: "position",
    frameAnchor: "top",
    dy: -14,
    textAnchor: chosen.position > last * 0.75 ? "end" : chosen.position < last * 0.25 ? "start" : "middle",
    text: (row) => `${row.shrank ? `−${lostShare(row)} at position` : "position"} ${row.position}`,
    fontSize: 12,
    fontWeight: 600,
  };
  const draw = (width) => ({
    height,
    marginTop: 30,
    marginLeft: 40,
    marginBottom: 34,
    x: {
      label: "position",
      domain: [0, last],
      ticks: width / 90,
      tickFormat: wholeNumbers,
      labelArrow: false,
    },
    y: { label: null, insetTop: 8, zero: true, nice: true, grid: true, ticks: 4, tickFormat: compact },
    legend: [["characters", colour("main"), "━"], ...signLegend(rows)],
    marks: [
      Plot.areaY(rows, { ...place, fill: colour("main"), fillOpacity: 0.08 }),
      Plot.ruleX([chosen], { x: "position", stroke: colour("muted"), strokeDasharray: "3,3" }),
      Plot.lineY(rows, { ...place, stroke: colour("main"), strokeWidth: 1.8 }),
      Plot.link(
        rows.filter((row) => row.shrank),
        {
          x1: (row) => row.position - 1,
          y1: (row) => row.size - row.growth,
          x2: "position",
          y2: "size",
          stroke: colour("wrong"),
          strokeWidth: 3,
        },
      ),
      signMarks(rows, place),
      Plot.text([chosen], { ...flag, fill: colour(chosen.shrank ? "wrong" : "text") }),
      tip(rows, { ...place, title: sizeSummary }, Plot.pointerX),
    ],
  });
  const onPick = (row) => (location.hash = linkTo("history", shard, row));
  return figure({ title, subtitle: shardTitle(shard), caption, draw, onPick });
}
