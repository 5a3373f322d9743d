# The paper's method beside its successors and the controls that it lacks, on the simulator.
tasks:
  - {name: game24, size: 24}
models:
  - sim/small
approaches:
  - empty
  - cumulative
  - playbook
  - reasoning_bank
  - {name: retrieval, label: retrieval-verdict, feedback: verdict}
  - {name: cumulative, batch: 8}
  # Is a gain only more compute, any examples at all, or the tool?
  - majority
  - {name: retrieval, label: random-examples, examples: random}
  # Judge this pair by itself: dcbench compare runs/successors cumulative-no-code empty-no-code
  - {name: cumulative, label: cumulative-no-code, code: false}
  - {name: empty, label: empty-no-code, code: false}
seeds: [1, 2, 3]
embedder: sim/embedder  # remove this line when you name a real model
