// The first screen: what was run, what to know before reading it, the worst loss of memory, and the leaderboard.

async function overviewView() {
  return [h("p.summary", summary()), notices(), await collapseCard(), leaderboardCard()];
}

function summary() {
  const distinct = (name) => new Set(sweep.cells.map((cell) => cell[name])).size;
  const approaches = distinct("approach");
  return [
    plural(
      d3.sum(sweep.cells, (cell) => cell.n),
      "answer",
    ),
    plural(distinct("task"), "task"),
    plural(distinct("model"), "model"),
    `${approaches} approach${approaches === 1 ? "" : "es"}`,
    plural(sweep.shards.length, "shard"),
  ]
    .map((fact) => fact.replace(" ", "\u00a0"))
    .join(" · ");
}

function notices() {
  const simulated = new Set(sweep.cells.filter((cell) => cell.simulated).map((cell) => cell.model));
  const open = d3.rollups(
    sweep.shards.filter((shard) => shard.state !== "complete"),
    (all) => all.length,
    (shard) => shard.state,
  );
  const states = open.map(([state, shards]) => `${plural(shards, "shard")} ${state}`).join(", ");
  const lines = [
    simulated.size &&
      `Simulated: ${[...simulated].join(", ")}. A rule-based stand-in says nothing about real models.`,
    open.length && `Unfinished: ${states}. dcbench status says more.`,
    ...sweep.notes,
  ].filter(Boolean);
  return (
    lines.length > 0 &&
    h(
      "ul.notices",
      lines.map((line) => h("li", line)),
    )
  );
}

async function collapseCard() {
  if (!sweep.collapses.length) return null;
  const [worst, ...others] = sweep.collapses;
  const shard = sweep.shards[worst.shard];
  const rows = (await resultsOf(shard)).learning.filter((row) => row.size != null);
  const title = `This sheet lost ${lostShare(worst)} of its text at position ${worst.position}`;
  const seeDiff = h("a.primary", { href: linkTo("history", shard, worst) }, "See the diff →");
  const sizes = ` ${count(worst.size - worst.growth)} → ${count(worst.size)} characters`;
  const caption = [seeDiff, sizes, worst.placeholder && ", with a placeholder where entries were."];
  const other = (row) => {
    const text = `−${lostShare(row)} at position ${row.position}`;
    return note(
      h("a", { href: linkTo("history", sweep.shards[row.shard], row) }, text),
      ` in ${shardTitle(sweep.shards[row.shard])}`,
    );
  };
  return card(null, sheetFigure(shard, rows, worst, { title, caption, height: 170 }), others.map(other));
}
