// The questions that one approach got right and another wrong, side by side.

const hasRival = (shard) => shard.cell.group.cells.length > 1;

/** As in `dcbench compare`: seed by seed, but two lone runs pair up whatever their orders. */
function counterpart(shard, cell) {
  const areLone = shard.cell.shards.length === 1 && cell.shards.length === 1;
  return cell.shards.find((other) => areLone || other.seed === shard.seed);
}

/** Each of our rows with `theirs`. The nth copy of a repeated question meets their nth. */
function pairUp(ours, theirs) {
  const waiting = d3.group(theirs, (row) => row.question);
  return ours
    .map((row) => ({ ...row, theirs: waiting.get(row.question)?.shift() }))
    .filter((row) => row.theirs);
}

async function splitsView() {
  const shard = currentShard(hasRival);
  if (!shard) return note("This needs two approaches on the same task and model.");
  const rivals = shard.cell.group.cells.filter((cell) => cell !== shard.cell);
  const rival = [sweep.cells[numberIn("other")], controlOf(shard.cell), rivals[0]].find((cell) =>
    rivals.includes(cell),
  );
  const [task, model, approach, seed] = shardPickers(shard, ["Task", "Model", "Approach", "Seed"], hasRival);
  const options = rivals.map((cell) => [cell.index, cell.approach]);
  const against = picker("Against", options, rival.index, (other) => go({ other, position: null }));
  const bar = h(".bar", task, model, approach, against, seed);
  const other = counterpart(shard, rival);
  if (!other) return [bar, note(`${rival.approach} was not run with this seed.`)];

  const shared = pairUp((await resultsOf(shard)).learning, (await resultsOf(other)).learning);
  const [won, lost] = [true, false].map((won) =>
    shared.filter((row) => row.correct === won && row.theirs.correct !== won),
  );
  const splits = [...won, ...lost];
  const row = rowInAddress(splits) ?? splits[0];
  const list = (cell, rows) =>
    h(
      "",
      h("h3", `Only ${markedName(cell)} is right: ${rows.length}`),
      chips(rows, row, ({ position }) => link({ position })),
    );
  const bothRight = shared.filter((each) => each.correct && each.theirs.correct).length;
  const agreed = `Both are right on ${count(bothRight)}, and both wrong on ${count(shared.length - splits.length - bothRight)}.`;
  return [
    bar,
    card(
      `They split on ${count(splits.length)} of ${plural(shared.length, "shared question")}`,
      h(".columns", list(shard.cell, won), list(rival, lost)),
      note(agreed, " ", shard.cell.simulated && markBadges(["simulated"])),
    ),
    row && (await sideBySide([shard, row], [other, row.theirs], stepper(splits, row))),
  ];
}

async function sideBySide(ours, theirs, steps) {
  const transcripts = await Promise.all([ours, theirs].map((side) => transcriptOf(...side)));
  const side = async ([shard, row], index) => {
    const transcript = transcripts[index];
    return card(
      markedName(shard.cell),
      transcript
        ? [answerLine(transcript), textBlock(await text(transcript.output), "tall")]
        : [verdictBadges(row), leftOut(shard, showCommand(shard, row))],
      note(h("a", { href: linkTo("questions", shard, row) }, "Whole transcript →")),
    );
  };
  const known = transcripts.find(Boolean);
  return [
    card(
      null,
      h(".bar", h("h2", `Position ${ours[1].position}`), h("span.steps", steps)),
      known && textBlock(await text(known.question)),
    ),
    h(".columns", await Promise.all([ours, theirs].map(side))),
  ];
}
