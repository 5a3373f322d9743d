// The pieces of one question's transcript.

const PROPOSALS = {
  no_tags: "no sheet in the reply",
  cut_off: "cut off",
  placeholder: "has a placeholder",
  overflow: "prompt too long",
};

const labelled = (label, ...children) => [h("h3", label), children];

function leftOut(shard, command) {
  const why = shard.withheld ? "as it may quote GPQA" : "to keep the report small";
  return h(".left-out", note(`This text is left out, ${why}. In a terminal:`), textBlock(command, "mono"));
}

function showCommand(shard, { position, checkpoint }) {
  return `dcbench show DIR ${shard.options} --position ${position}${checkpoint == null ? "" : ` --checkpoint ${checkpoint}`}`;
}

function answerLine(transcript) {
  const fact = (label, value) =>
    h("span.fact", h("span.muted", `${label} `), h("bdi", shorten(value ?? "(none)", 300)));
  return h(
    "p.facts",
    verdictBadges(transcript),
    fact("answer", transcript.answer),
    fact("key", transcript.target),
  );
}

function curationBadge({ proposal, admitted }) {
  const fault = proposal === "whole" ? "" : `: ${PROPOSALS[proposal] ?? proposal}`;
  return badge(
    `${admitted ? "admitted" : "rejected"}${fault}`,
    admitted ? (fault ? "warn" : "") : "rejected",
  );
}

function callFacts(call) {
  const facts = [
    call.called_model,
    call.input_tokens != null && `${count(call.input_tokens)} tokens in`,
    call.cached_tokens > 0 && `${count(call.cached_tokens)} cached`,
    call.output_tokens != null && `${count(call.output_tokens)} out`,
    call.cost_usd != null && dollars(call.cost_usd),
    call.latency_s != null && `${call.latency_s.toFixed(2)} s`,
  ];
  return h("small", facts.filter(Boolean).join(" · "));
}

async function callBlock(call) {
  const turn = async ({ role, parts }) => [
    call.messages.length > 1 && h("h4", role),
    textBlock(await joined(parts), "prompt"),
  ];
  return h(
    ".event",
    h(
      "h3",
      call.role,
      call.status !== "ok" && badge(call.status, "warn"),
      call.curation && curationBadge(call.curation),
      callFacts(call),
    ),
    folded("Prompt", () => Promise.all(call.messages.map(turn))),
    call.reasoning != null && folded("Reasoning", async () => textBlock(await text(call.reasoning))),
    textBlock(await text(call.reply)),
  );
}

async function codeBlock(run) {
  return h(
    ".event.code",
    h(
      "h3",
      "code run",
      run.outcome !== "ok" && badge(words(run.outcome), "warn"),
      run.seconds != null && h("small", `${run.seconds.toFixed(2)} s`),
    ),
    textBlock(await text(run.code), "mono"),
    h("h4", "its output"),
    textBlock(await text(run.output), "mono"),
  );
}

async function retrievedBlock(shard, { retrieved, similarities, dropped_examples: dropped }) {
  const earlier = d3.index((await resultsOf(shard)).learning, (row) => row.position);
  const example = (position, index) => {
    const row = earlier.get(position);
    const similarity =
      similarities?.[index] != null && h("small", `similarity ${similarities[index].toFixed(2)}`);
    return folded([`Position ${position} `, row && verdictBadges(row), similarity], async () => {
      const transcript = await transcriptOf(shard, { position });
      const open = h("a", { href: linkTo("questions", shard, { position }) }, "Open its transcript");
      return [transcript && textBlock(await text(transcript.question)), note(open)];
    });
  };
  return [
    retrieved?.length > 0 && labelled("Retrieved examples", retrieved.map(example)),
    dropped > 0 && note(`${plural(dropped, "earlier example")} did not fit in the prompt.`),
  ];
}

async function wholeTranscript(shard, row) {
  const transcript = await transcriptOf(shard, row);
  if (!transcript) return [h("p.facts", verdictBadges(row)), leftOut(shard, showCommand(shard, row))];
  const events = await Promise.all(
    transcript.events.map((event) => (event.kind === "call" ? callBlock : codeBlock)(event)),
  );
  return [
    answerLine(transcript),
    labelled("Question", textBlock(await text(transcript.question))),
    await retrievedBlock(shard, transcript),
    events.length ? events : labelled("Attempt", textBlock(await text(transcript.output))),
    note(
      shard.imported
        ? "Imported: the file records no curator call, token count or cost."
        : `Cost of this question: ${dollars(transcript.cost_usd)}.`,
    ),
  ];
}
