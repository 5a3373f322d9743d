// Numbers and terms as the reader sees them.

const MARKS = {
  simulated: "Answered by a rule-based stand-in. It says nothing about real models.",
  feedback: "Was told its verdict or the key after each answer.",
  batch: "Answered several questions with each sheet, which is another method.",
  unfinished: "Some planned questions have no answer. Not ranked.",
  unequal: "Not the same questions, keys, scorer or number of seeds as the others. Not ranked.",
  mixed: "These rows come from configs that differ in this setting, which may explain a difference.",
  "partly paired": "The control has not answered all these questions under the same keys and scorer.",
  "several controls": "There are several variants of empty. Choose one with --control.",
};

const count = d3.format(",");
const signed = d3.format("+,");
const percent = d3.format(".0%");
const compact = (n) => d3.format("~s")(n);
const wholeNumbers = (tick) => (Number.isInteger(tick) ? count(tick) : "");
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const words = (name) => name.replaceAll("_", " ");
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

const numberFormats = new Map();

/** Rounded as in the terminal: from the exact binary value, with a half going to the even digit. */
function fixed(value, digits, signDisplay = "auto") {
  const style = `${digits} ${signDisplay}`;
  if (!numberFormats.has(style)) {
    const places = { minimumFractionDigits: digits, maximumFractionDigits: digits };
    numberFormats.set(
      style,
      new Intl.NumberFormat("en", { ...places, signDisplay, roundingMode: "halfEven" }),
    );
  }
  return numberFormats.get(style).format(value.toFixed(40)).replace("-", "−");
}

const points = (share, digits, signDisplay) => fixed(share * 100, digits, signDisplay);

function range(low, high, signDisplay) {
  return low == null ? "[no spread]" : `[${points(low, 0, signDisplay)}, ${points(high, 0, signDisplay)}]`;
}

function dollars(amount) {
  if (amount == null) return "unknown";
  if (amount > 0 && amount < 0.0001) return "<$0.0001";
  return `$${fixed(amount, amount > 0 && amount < 1 ? 4 : 2)}`;
}

const pValue = (p) => (p == null ? "" : p < 0.001 ? "<0.001" : fixed(p, 3));
const lostShare = (row) => percent(-row.growth / (row.size - row.growth));
const marksOf = (cell) => (cell.marks ? cell.marks.split(", ") : []);
const meaningOf = (mark) => MARKS[mark.split("=")[0]];
const markBadges = (marks) => marks.map((mark) => h("span.badge.warn", { title: meaningOf(mark) }, mark));

/** The approach with its marks, for figures, which travel without the page. The title says "simulated". */
function markedName(cell) {
  const marks = marksOf(cell).filter((mark) => mark !== "simulated");
  return marks.length ? `${cell.approach} (${marks.join(", ")})` : cell.approach;
}

function groupTitle({ task, model, cells }) {
  return `${task} · ${model}${cells.some((cell) => cell.simulated) ? " · simulated" : ""}`;
}

function shardTitle({ cell, seed }) {
  const run = `${cell.task} · ${cell.model} · ${markedName(cell)}`;
  return run + (seed == null ? "" : ` · seed\u00a0${seed}`) + (cell.simulated ? " · simulated" : "");
}

function verdictBadges(row) {
  return [
    row.correct ? badge("✓ right", "right") : badge("✗ wrong", "wrong"),
    row.status !== "ok" && badge(words(row.status), "warn"),
  ];
}
