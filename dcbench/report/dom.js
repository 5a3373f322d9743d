// Building elements. A string only ever becomes a text node.

const CHARS_SHOWN = 30000;
const CHIPS_SHOWN = 500;

/** h("a.primary", {href}, "text", child). Children may be nested lists; null and false are skipped. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (value != null) element.setAttribute(name, value);
    }
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

const note = (...children) => h("p.note", ...children);
const badge = (text, tone = "") => h(`span.badge.${tone}`, text);
const card = (title, ...children) => h("section.card", title && h("h2", title), children);

/** A button that gives way to what `make` returns. */
function more(label, make) {
  const onclick = () => {
    const shown = h(".revealed", { tabindex: -1 }, make());
    button.replaceWith(shown);
    shown.focus({ preventScroll: true });
  };
  const button = h("button.more", { type: "button", onclick }, label);
  return button;
}

function textBlock(text, tone = "") {
  if (!text) return note("(no text)");
  const block = h(`pre.text.${tone}`, { tabindex: 0 }, withCodeSetOff(text.slice(0, CHARS_SHOWN)));
  if (text.length > CHARS_SHOWN) {
    const rest = text.slice(CHARS_SHOWN);
    block.append(more(`Show the other ${count(rest.length)} characters`, () => rest));
  }
  return block;
}

function withCodeSetOff(text) {
  return text.split(/(^[ \t]*```.*\n[^]*?^[ \t]*```$)/m).map((part, at) => (at % 2 ? h("code", part) : part));
}

/** `make` runs when it is first opened, and may be async. */
function folded(summary, make) {
  const details = h("details", h("summary", summary));
  details.addEventListener("toggle", async () => details.append(h("", await make())), { once: true });
  return details;
}

/** `options` are [value, label] pairs. */
function picker(label, options, chosen, choose) {
  const onchange = (event) => choose(options[event.target.selectedIndex][0]);
  const select = h(
    "select",
    { id: `pick-${label.toLowerCase().replaceAll(" ", "-")}`, onchange },
    options.map(([value, text]) => h("option", { selected: value === chosen ? "" : null }, text)),
  );
  return h("label.picker", h("span", label), select);
}

/** Numbered links to questions. In a long list, only those around the chosen one are there at first. */
function chips(rows, chosen, hrefOf) {
  const chip = (row) =>
    h(
      `a.chip.${row.correct ? "right" : "wrong"}`,
      {
        id: `chip-${row.position}`,
        href: hrefOf(row),
        tabindex: row === chosen ? 0 : -1,
        "aria-current": row === chosen ? "true" : null,
        "aria-label": `Position ${row.position}, ${row.correct ? "right" : "wrong"}`,
      },
      `${row.position}`,
    );
  const start = Math.max(0, rows.indexOf(chosen) - CHIPS_SHOWN / 2);
  const [before, after] = [rows.slice(0, start), rows.slice(start + CHIPS_SHOWN)];
  return h(
    ".chips",
    before.length > 0 && more(`${count(before.length)} earlier`, () => before.map(chip)),
    rows.slice(start, start + CHIPS_SHOWN).map(chip),
    after.length > 0 && more(`${count(after.length)} later`, () => after.map(chip)),
  );
}

/** A button that a key presses too. Without `changes` to the address it is disabled. */
function stepButton(label, key, changes) {
  const attributes = {
    type: "button",
    id: `key-${key}`,
    title: `Key: ${key.replace("Arrow", "").toLowerCase()}`,
    "aria-keyshortcuts": key,
    "aria-disabled": changes ? null : "true",
    onclick: () => changes && go(changes),
  };
  return h("button", attributes, label);
}

function stepper(rows, chosen) {
  const beside = (offset) => rows[rows.indexOf(chosen) + offset];
  const to = (row) => row && { position: row.position };
  return [
    stepButton("← Previous", "ArrowLeft", to(beside(-1))),
    stepButton("Next →", "ArrowRight", to(beside(1))),
  ];
}
