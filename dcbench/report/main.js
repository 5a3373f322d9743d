// Showing the view that the address names, and the keys and theme that all views share.

const VIEWS = new Map([
  ["overview", ["Overview", overviewView]],
  ["charts", ["Charts", chartsView]],
  ["history", ["Sheet history", historyView]],
  ["splits", ["Splits", splitsView]],
  ["questions", ["Transcripts", questionsView]],
]);
const main = document.querySelector("main");
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
let shownView;
let renders = 0;

async function render() {
  const turn = ++renders;
  const view = VIEWS.has(address().get("view")) ? address().get("view") : "overview";
  main.setAttribute("aria-busy", true);
  const content = h(".view", await VIEWS.get(view)[1]());
  if (turn !== renders) return;
  const focused = document.activeElement.id;
  const top = view === shownView ? scrollY : 0;
  const tab = ([name, [label]], index) =>
    h(
      "a",
      {
        id: `key-${index + 1}`,
        href: link({ view: name }),
        title: `Key: ${index + 1}`,
        "aria-current": name === view ? "page" : null,
      },
      label,
    );
  document.querySelector("nav").replaceChildren(...[...VIEWS].map(tab));
  main.replaceChildren(content);
  paintFigures();
  const chip = main.querySelector(".chip[aria-current]");
  if (chip) chip.parentElement.scrollTop = chip.offsetTop - chip.parentElement.clientHeight / 2;
  scrollTo(0, top);
  (focused.startsWith("chip-") ? chip : document.getElementById(focused))?.focus({ preventScroll: true });
  shownView = view;
  main.dataset.shows = location.hash;
  main.removeAttribute("aria-busy");
}

function pressButtonOfKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const button = document.getElementById(`key-${event.key}`);
  if (!button) return;
  event.preventDefault();
  button.click();
}

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  document.getElementById("theme").textContent = isDark ? "Light" : "Dark";
  paintFigures();
}

async function start() {
  setTheme(prefersDark.matches);
  await loadSweep();
  document.getElementById("built").textContent =
    `Written by dcbench on ${sweep.built}. Keys 1 to 5 switch views.`;
  document.getElementById("theme").onclick = () =>
    setTheme(document.documentElement.dataset.theme !== "dark");
  prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
  addEventListener("hashchange", render);
  addEventListener("keydown", pressButtonOfKey);
  addEventListener("resize", paintFigures);
  await render();
}

start();
