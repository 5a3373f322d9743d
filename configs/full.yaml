# The paper's eight tasks, two current models and all seven approaches. This spends real money:
# look at `dcbench sweep configs/full.yaml --dry-run` first. Needs OPENAI_API_KEY and ANTHROPIC_API_KEY.
tasks:
  - AIME_2024
  - AIME_2025
  - AIME_2020_2024
  - GameOf24
  - GPQA_Diamond
  - MathEquationBalancer
  - {name: MMLU_Pro_Engineering, limit: 250}
  - {name: MMLU_Pro_Physics, limit: 250}
models:
  - {name: openai/gpt-6-luna, max_tokens: 16384}
  - {name: anthropic/claude-haiku-5-5, max_tokens: 16384}
approaches: [baseline, empty, full_history, retrieval, cumulative, synthesis, hybrid]
seeds: [10]
budget_usd: 150
