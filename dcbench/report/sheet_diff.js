// Two versions of a sheet as a line diff. Long stretches are folded, and a placeholder never is.

const CONTEXT_LINES = 2;
const REMOVED_LINES_SHOWN = 5;
const REWRITE_LINES = 4;
const CHANCE_CHARS = 30;
const DIFF_TIMEOUT_MS = 500;
const LONGEST_WORD_DIFF = 2000;

function sheetDiff(before, after, placeholderLines = []) {
  const [old, fresh] = [before, after].map((sheet) => (sheet ? sheet.split("\n") : []));
  const changes = Diff.diffArrays(old, fresh, { timeout: DIFF_TIMEOUT_MS }) ?? [
    { removed: true, value: old },
    { added: true, value: fresh },
  ];
  let number = 0;
  const runs = withoutChanceMatches(changes).map(({ added, removed, value }) => {
    const kind = added ? "added" : removed ? "removed" : "same";
    return value.map((text) => ({
      kind,
      text,
      isPlaceholder: !removed && placeholderLines.includes(number++),
    }));
  });
  for (const [first, second] of d3.pairs(runs)) {
    if (first[0]?.kind === "removed" && second[0]?.kind === "added" && first.length === second.length) {
      first.forEach((line, index) => markChangedWords(line, second[index]));
    }
  }
  return h(
    ".diff",
    runs.map((run, index) => foldedRun(run, index === 0, index === runs.length - 1)),
  );
}

/** Rewritten passages share blank lines and tags by chance, which would shred both into small pieces. */
function withoutChanceMatches(changes) {
  const hunks = [];
  for (const { added, removed, value } of changes) {
    if (!hunks.length || hunks.at(-1).same) hunks.push({ removed: [], added: [] });
    hunks.at(-1)[added ? "added" : removed ? "removed" : "same"] = value;
  }
  const isRewrite = (hunk) => hunk && hunk.removed.length + hunk.added.length >= REWRITE_LINES;
  const merged = [];
  let [removed, added] = [[], []];
  hunks.forEach((hunk, index) => {
    const same = hunk.same ?? [];
    const isChance = isRewrite(hunk) && isRewrite(hunks[index + 1]) && same.join("\n").length < CHANCE_CHARS;
    removed.push(hunk.removed, isChance ? same : []);
    added.push(hunk.added, isChance ? same : []);
    if (isChance) return;
    merged.push(
      { removed: true, value: removed.flat() },
      { added: true, value: added.flat() },
      { value: same },
    );
    [removed, added] = [[], []];
  });
  return merged.filter(({ value }) => value.length);
}

function markChangedWords(removed, added) {
  if (removed.text.length + added.text.length > LONGEST_WORD_DIFF) return;
  const changes = Diff.diffWordsWithSpace(removed.text, added.text, { maxEditLength: 30 }) ?? [];
  const shared = d3.sum(changes, (change) => (change.added || change.removed ? 0 : change.value.length));
  if (shared * 2 < Math.max(removed.text.length, added.text.length)) return;
  const side = (other) =>
    changes
      .filter((change) => !change[other])
      .map((change) => (change.added || change.removed ? h("mark", change.value) : change.value));
  [removed.words, added.words] = [side("added"), side("removed")];
}

function foldedRun(run, isFirst, isLast) {
  const isShown = ({ kind, isPlaceholder }, index) => {
    if (kind === "added" || isPlaceholder) return true;
    if (kind === "removed") return index < REMOVED_LINES_SHOWN;
    return (!isFirst && index < CONTEXT_LINES) || (!isLast && index >= run.length - CONTEXT_LINES);
  };
  const stretches = [];
  run.forEach((line, index) => {
    const shown = isShown(line, index);
    if (stretches.at(-1)?.shown !== shown) stretches.push({ shown, lines: [] });
    stretches.at(-1).lines.push(line);
  });
  return stretches.map(({ shown, lines }) => {
    if (shown || lines.length < 3) return lines.map(diffLine);
    const isRemoved = lines[0].kind === "removed";
    const button = more(`${count(lines.length)} ${isRemoved ? "more removed" : "unchanged"} lines`, () =>
      lines.map(diffLine),
    );
    button.classList.toggle("removed", isRemoved);
    return button;
  });
}

function diffLine({ kind, text, words, isPlaceholder }) {
  const tag = { added: "ins", removed: "del", same: "div" }[kind];
  const content = text.length > CHARS_SHOWN ? textBlock(text) : (words ?? text);
  return h(
    `${tag}.line.${kind}.${isPlaceholder ? "placeholder" : ""}`,
    content,
    isPlaceholder && badge("placeholder", "warn"),
  );
}
