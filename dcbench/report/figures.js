// Figures: one SVG each, with its title and legend inside, so that an exported one stands alone.

const FONT = "system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif";
const LINE = 18;
const NARROWEST = 260;
const PNG_SCALE = 3;
const painters = new WeakMap();

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text, size = 12) {
  ruler.font = `${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

/** `draw(width)` returns Plot's options, and a `legend` of [label, colour, glyph] entries. */
function figure({ title, subtitle, caption, draw, onPick }) {
  const canvas = h(".canvas");
  painters.set(canvas, () => {
    const width = Math.max(NARROWEST, canvas.clientWidth);
    const { legend = [], ...options } = draw(width);
    const plot = Plot.plot({ width, ...options });
    plot.querySelector("style").remove(); // the page's policy allows no style sheet but its own
    plot.setAttribute("font-size", 11);
    plot.setAttribute("font-family", FONT);
    // A nested SVG hears the pointer only over what it paints.
    d3.select(plot).insert("rect", "*").attr("width", "100%").attr("height", "100%").attr("fill-opacity", 0);
    if (onPick) plot.addEventListener("click", () => plot.value && onPick(plot.value));
    canvas.classList.toggle("pickable", Boolean(onPick));
    canvas.replaceChildren(framed(plot, title, subtitle, legend));
  });
  const saver = (kind) => {
    const onclick = () => saveFigure(canvas.firstChild, `${title} ${subtitle}`, kind);
    return h("button.quiet", { type: "button", "aria-label": `Save as ${kind}: ${title}`, onclick }, kind);
  };
  return h("figure", canvas, h("figcaption", h("span", caption), saver("SVG"), saver("PNG")));
}

function paintFigures() {
  for (const canvas of document.querySelectorAll(".canvas")) painters.get(canvas)();
}

function framed(plot, title, subtitle, legend) {
  const width = Number(plot.getAttribute("width"));
  const svg = d3.create("svg").attr("role", "img").attr("aria-label", `${title}. ${subtitle}`);
  svg.attr("font-family", FONT).attr("color", colour("text"));
  svg.append("rect").attr("width", "100%").attr("height", "100%").attr("fill", colour("card"));
  let [x, y] = [0, -2];
  const write = (text, size, fill) =>
    svg.append("text").attr("x", x).attr("y", y).attr("font-size", size).attr("fill", fill).text(text);
  for (const line of wrapped(title, width * 0.88, 15)) {
    y += LINE;
    write(line, 15, colour("text")).attr("font-weight", 600);
  }
  for (const line of wrapped(subtitle, width, 12)) {
    y += LINE;
    write(line, 12, colour("muted"));
  }
  if (legend.length) y += LINE + 4;
  for (const [label, fill, glyph] of legend) {
    if (x && x + widthOf(label) + LINE > width) [x, y] = [0, y + LINE];
    write(glyph, 12, fill);
    x += LINE;
    write(label, 12, colour("text"));
    x += widthOf(label) + LINE;
  }
  const top = y + 8;
  const height = top + Number(plot.getAttribute("height"));
  svg.attr("width", width).attr("height", height).attr("viewBox", [0, 0, width, height]);
  svg
    .append(() => plot)
    .attr("y", top)
    .attr("overflow", "visible");
  return svg.node();
}

function wrapped(text, width, size) {
  const lines = [];
  for (const word of text.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && widthOf(longer, size) <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

/** A tooltip for the datum nearest to the pointer. */
function tip(data, options, pointer = Plot.pointer) {
  return Plot.tip(
    data,
    pointer({ fill: colour("card"), stroke: colour("muted"), pathFilter: "none", ...options }),
  );
}

async function saveFigure(svg, name, kind) {
  const margin = 12;
  const [width, height] = ["width", "height"].map((side) => Number(svg.getAttribute(side)) + 2 * margin);
  const copy = d3.select(svg.cloneNode(true)).attr("width", width).attr("height", height);
  copy
    .attr("viewBox", [-margin, -margin, width, height])
    .select("rect")
    .attr("x", -margin)
    .attr("y", -margin);
  copy.selectAll("[aria-label=tip]").remove();
  // XML has no way to write most control codes.
  const source = new XMLSerializer()
    .serializeToString(copy.node())
    .replace(/[\0-\x08\v\f\x0e-\x1f]/g, "\ufffd");
  let blob = new Blob([source], { type: "image/svg+xml" });
  if (kind === "PNG") {
    const image = h("img", { src: URL.createObjectURL(blob) });
    await image.decode();
    const bitmap = new OffscreenCanvas(width * PNG_SCALE, height * PNG_SCALE);
    bitmap.getContext("2d").drawImage(image, 0, 0, bitmap.width, bitmap.height);
    blob = await bitmap.convertToBlob();
  }
  const download = `${name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 120)}.${kind.toLowerCase()}`;
  h("a", { href: URL.createObjectURL(blob), download }).click();
}
