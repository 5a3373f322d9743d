// The report's data, unpacked part by part as it is needed.

const unpacked = new Map();
let sweep;

function part(name) {
  if (!unpacked.has(name)) unpacked.set(name, unpack(document.getElementById(`part-${name}`)));
  return unpacked.get(name);
}

async function unpack(element) {
  if (!element) return null;
  const packed = atob(element.textContent);
  const bytes = new Uint8Array(packed.length).map((_, at) => packed.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** A group is a task and a model. It has a cell for each approach, and a cell has a shard for each seed. */
async function loadSweep() {
  sweep = await part("sweep");
  sweep.chunkEnds = d3.cumsum(sweep.chunk_sizes);
  sweep.cells.forEach((cell, index) => {
    cell.index = index;
    cell.shards = cell.shards.map((index) => Object.assign(sweep.shards[index], { index, cell }));
  });
  sweep.groups = d3
    .flatGroup(
      sweep.cells,
      (cell) => cell.task,
      (cell) => cell.model,
    )
    .map(([task, model, cells]) => ({ task, model, cells }));
  for (const group of sweep.groups) for (const cell of group.cells) cell.group = group;
}

const resultsOf = (shard) => part(`results-${shard.index}`);
const curvesOf = (cell) => part(`curves-${cell.index}`);
const controlOf = (cell) => cell.group.cells.find((other) => other.approach === cell.control);

async function text(number) {
  if (number == null) return null;
  const chunk = d3.bisectRight(sweep.chunkEnds, number);
  return (await part(`texts-${chunk}`))[number - (sweep.chunkEnds[chunk - 1] ?? 0)];
}

const joined = async (numbers) => (await Promise.all(numbers.map(text))).join("");

/** Undefined if it was left out of the report. */
async function transcriptOf(shard, { position, checkpoint = null }) {
  const transcripts = await part(`transcripts-${shard.index}`);
  return transcripts?.questions.find((each) => each.position === position && each.checkpoint === checkpoint);
}
