# A model on your own machine: no key and no cost. Retrieval downloads a 90 MB embedder once.
# Give the server a context of 16,384 tokens or more, as sheets and examples are long.
tasks:
  - {name: game24, size: 20}
models:
  # OLLAMA_CONTEXT_LENGTH=16384 ollama serve, then: ollama pull qwen3:4b
  - {name: "ollama/qwen3:4b", max_tokens: 2048, price: {input: 0, output: 0}}
  # Or: llama-server -m model.gguf -c 32768 -np 2
  # - {name: llamacpp/model, base_url: "http://127.0.0.1:8080/v1", max_tokens: 2048, concurrency: 2}
approaches: [empty, retrieval, cumulative]
