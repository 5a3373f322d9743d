// Any question of any shard.

const QUESTION_FILTERS = {
  all: ["All", () => true],
  wrong: ["Wrong", (row) => !row.correct],
  right: ["Right", (row) => row.correct],
  unanswered: ["No answer, cut off or refused", (row) => row.status !== "ok"],
  rejected: ["With a rejected proposal", (row) => row.rejected > 0],
};

async function questionsView() {
  const shard = currentShard();
  const results = await resultsOf(shard);
  const heldOut = d3.group(results.held_out, (row) => row.checkpoint);
  const checkpoint = heldOut.has(numberIn("checkpoint")) ? numberIn("checkpoint") : null;
  const all = heldOut.get(checkpoint) ?? results.learning;
  const only = Object.keys(QUESTION_FILTERS).find((name) => name === address().get("only")) ?? "all";
  const rows = all.filter(QUESTION_FILTERS[only][1]);
  const row = rowInAddress(rows) ?? rows[0];
  const sets = [
    [null, "Learning"],
    ...[...heldOut.keys()].map((after) => [after, `Held out, after ${after}`]),
  ];
  const filters = Object.entries(QUESTION_FILTERS).map(([name, [label, test]]) => [
    name,
    `${label} (${count(all.filter(test).length)})`,
  ]);
  const bar = h(
    ".bar",
    shardPickers(shard, ["Task", "Model", "Approach", "Seed"]),
    heldOut.size > 0 && picker("Questions", sets, checkpoint, (checkpoint) => go({ checkpoint })),
    picker("Show", filters, only, (only) => go({ only })),
  );
  if (!row) return [bar, note(all.length ? "No question fits." : "No question has been answered yet.")];
  const toSheet =
    checkpoint == null && row.size != null && h("a", { href: linkTo("history", shard, row) }, "Its sheet →");
  const heading = h(
    "h2",
    `${checkpoint == null ? "Position" : "Held-out question"} ${row.position}`,
    markBadges(marksOf(shard.cell)),
  );
  return [
    bar,
    h(
      ".columns.wide-right",
      card(
        null,
        chips(rows, row, ({ position }) => link({ position })),
        note("Filled is right; dashed is wrong."),
      ),
      card(
        null,
        h(".bar", heading, h("span.steps", toSheet, stepper(rows, row))),
        await wholeTranscript(shard, row),
      ),
    ),
  ];
}
