# The settings of Table 1 in arXiv 2504.07952, with its prompt files, fetched and checked by hash.
# Needs OPENAI_API_KEY. The paper's other model, Claude 3.5 Sonnet, is no longer served, and
# OpenAI's SDK gives 2027-01-14 as GPT-4o's last day.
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
  - {name: openai/gpt-4o-2024-11-20, temperature: 0, max_tokens: 2048}
approaches:
  - baseline
  - empty
  - retrieval
  - {name: cumulative, admission: paper}
  - {name: synthesis, admission: paper}
prompts: paper
embedder: openai/text-embedding-3-small
seeds: [10]
budget_usd: 300
