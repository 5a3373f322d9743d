// What is shown lives in the address, so that links, Back and reloading work.

const address = () => new URLSearchParams(location.hash.slice(1));
const numberIn = (name) => (address().has(name) ? Number(address().get(name)) : null);

/** The address with these changes. Another view starts afresh, from the same shard. */
function link(changes) {
  const kept = changes.view ? { shard: address().get("shard") } : Object.fromEntries(address());
  return `#${new URLSearchParams(Object.entries({ ...kept, ...changes }).filter(([, value]) => value != null))}`;
}

function go(changes) {
  location.hash = link(changes);
}

const linkTo = (view, shard, row) =>
  link({ view, shard: shard.index, position: row?.position, checkpoint: row?.checkpoint });

const rowInAddress = (rows) => rows.find((row) => row.position === numberIn("position"));

/** The shard in the address, or the most similar one that `suits` the view. */
function currentShard(suits = () => true) {
  const asked = sweep.shards[numberIn("shard") ?? sweep.collapses[0]?.shard] ?? sweep.cells[0].shards[0];
  return nearest(suitable(suits), asked);
}

const suitable = (suits) => sweep.cells.flatMap((cell) => cell.shards).filter(suits);

function nearest(shards, { cell, seed }) {
  const likeness = (shard) =>
    8 * (shard.cell.task === cell.task) +
    4 * (shard.cell.model === cell.model) +
    2 * (shard.cell.approach === cell.approach) +
    (shard.seed === seed);
  return d3.greatest(shards, likeness);
}

/** Each picker offers what exists given the ones before it. */
function shardPickers(shard, labels, suits = () => true) {
  let shards = suitable(suits);
  return labels.map((label) => {
    const nameOf = (each) => (label === "Seed" ? (each.seed ?? "unknown") : each.cell[label.toLowerCase()]);
    const byName = d3.group(shards, nameOf);
    shards = byName.get(nameOf(shard));
    const choose = (name) =>
      go({ shard: nearest(byName.get(name), shard).index, position: null, other: null });
    const options = [...byName.keys()].map((name) => [name, name]);
    return (label !== "Seed" || options.length > 1) && picker(label, options, nameOf(shard), choose);
  });
}
