// The sheet's history: each version as a diff, beside the question and attempt that led to it.

const hasMemory = (shard) => Boolean(shard.memory);

async function historyView() {
  const shard = currentShard(hasMemory);
  if (!shard)
    return note("No shard here has written a sheet. Approaches such as cumulative and playbook do.");
  const rows = (await resultsOf(shard)).learning.filter((row) => row.size != null);
  const collapse = d3.least(
    rows.filter((row) => row.shrank),
    (row) => row.growth,
  );
  const row = rowInAddress(rows) ?? collapse ?? rows.at(-1);
  const faults = rows.filter(isFault);
  const to = (fault) => fault && { position: fault.position };
  const caption = h(
    "span.steps",
    stepper(rows, row),
    faults.length > 0 && [
      stepButton("Previous fault", "p", to(faults.findLast((fault) => fault.position < row.position))),
      stepButton("Next fault", "n", to(faults.find((fault) => fault.position > row.position))),
    ],
    h("span.hint", `Click the curve, or use the keys ← →${faults.length ? " p n" : ""}`),
  );
  const title = shard.memory === "notes" ? "Size of all notes" : "Sheet size";
  const transcript = await transcriptOf(shard, row);
  const command = `dcbench cheatsheet DIR ${shard.options} --position ${row.position} --diff ${row.position ? row.position - 1 : "start"}`;
  return [
    h(".bar", shardPickers(shard, ["Task", "Model", "Approach", "Seed"], hasMemory)),
    card(null, sheetFigure(shard, rows, row, { title, caption, height: 170 })),
    h(
      ".columns.wide-left",
      card(
        null,
        changeHeading(shard, row),
        transcript ? await versionBlock(shard, row, transcript) : leftOut(shard, command),
      ),
      transcript && (await causeCard(shard, row, transcript)),
    ),
  ];
}

function changeHeading(shard, row) {
  const sizes = row.growth ? `${count(row.size - row.growth)} → ${count(row.size)}` : count(row.size);
  const modes = [
    ["diff", "Changes"],
    ["whole", "Whole sheet"],
  ];
  return h(
    ".bar",
    h(
      "h2",
      `Position ${row.position}`,
      h("small", `${sizes} characters`),
      row.shrank && badge(`lost ${lostShare(row)}`, "wrong"),
    ),
    shard.memory === "sheet" &&
      picker("Show", modes, address().get("mode") ?? "diff", (mode) => go({ mode })),
  );
}

async function versionBlock(shard, row, transcript) {
  const rejections = await Promise.all(
    transcript.events.filter((event) => event.curation?.admitted === false).map(rejection),
  );
  const unexplained =
    !rejections.length &&
    transcript.curations
      ?.filter(({ admitted }) => !admitted)
      .map((curation) => note("Proposal ", curationBadge(curation)));
  if (shard.memory === "notes") {
    const notes = await text(transcript.notes);
    return [rejections, notes ? sheetDiff("", notes) : note("No note was added.")];
  }
  const after = await text(transcript.memory);
  const before = row.position
    ? await text(transcript.previous)
    : (await part(`transcripts-${shard.index}`)).initial;
  const placeholders = (transcript.placeholder_lines ?? []).map((line) => after.split("\n")[line]);
  const fresh = [...new Set(placeholders)].filter((line) => !before?.includes(line));
  const isWhole = address().get("mode") === "whole" || before == null || before === after;
  const waits = shard.batch > 1 && (row.position + 1) % shard.batch;
  return [
    fresh.length > 0 &&
      h(
        ".callout",
        h("b", "The curator wrote a placeholder instead of the earlier entries:"),
        fresh.slice(0, 3).map((line) => h("q", line.trim())),
      ),
    rejections,
    unexplained,
    before == null && note("The sheet before this one was not recorded."),
    before === after &&
      note(
        waits
          ? `Unchanged: the sheet is curated once in ${shard.batch} questions.`
          : "The sheet is unchanged.",
      ),
    isWhole ? textBlock(after, "mono.tall") : sheetDiff(before, after, transcript.placeholder_lines),
  ];
}

function rejection(call) {
  return folded(["Proposal ", curationBadge(call.curation)], async () =>
    textBlock(await text(call.reply), "mono"),
  );
}

async function causeCard(shard, row, transcript) {
  const isWrittenFirst = shard.method === "synthesis";
  return card(
    isWrittenFirst ? "The question it was written for" : "The question behind it",
    isWrittenFirst && note("Synthesis writes a new sheet before each question is answered."),
    shard.batch > 1 && note(`The curator sees ${shard.batch} questions at once. Step back for the others.`),
    textBlock(await text(transcript.question)),
    labelled("Attempt", answerLine(transcript), textBlock(await text(transcript.output))),
    note(
      h("a", { href: linkTo("questions", shard, row) }, "Whole transcript →"),
      ` Prompts call it question #${row.position + 1}.`,
    ),
  );
}
