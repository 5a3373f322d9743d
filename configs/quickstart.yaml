# All seven of the paper's approaches on the simulator: no key, no download, no cost.
tasks:
  - {name: game24, size: 30}
  - {name: equations, size: 30}
models:
  - sim/small
approaches: [baseline, empty, full_history, retrieval, cumulative, synthesis, hybrid]
embedder: sim/embedder  # remove this line when you name a real model
