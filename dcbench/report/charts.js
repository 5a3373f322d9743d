// The figures of one task and model. Approaches are told apart by panel or label, never by colour alone.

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
    caption:
      "The same questions at each checkpoint, answered with the memory frozen. They are never learned from.",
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
