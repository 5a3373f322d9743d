# Does a memory help on questions that it never learned from? On the simulator.
tasks:
  - {name: game24, size: 40, holdout: {size: 16, every: 8}}
  - {name: equations, size: 24}
models:
  - sim/small
approaches:
  - empty
  - cumulative
  - playbook
  # The last Game of 24 sheet, used as it is on the other task.
  - {name: frozen, source: {task: game24, approach: cumulative}}
embedder: sim/embedder  # remove this line when you name a real model
