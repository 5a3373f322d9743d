import json
from pathlib import Path

import numpy as np
import pytest

from dcbench import DcbenchError, InputError, LanguageModel
from dcbench.api.model_names import with_provider
from dcbench.retrieval import read_embeddings
from tests.support import Http

NO_CODE = {"allow_code_execution": False}
GENERATOR, CURATOR = (
    "G [[CHEATSHEET]] | [[QUESTION]]",
    "<cheatsheet> [[PREVIOUS_CHEATSHEET]] [[QUESTION]] [[MODEL_ANSWER]]",
)


@pytest.fixture
def model(curating):
    options = curating.model(retry_for=2)
    with LanguageModel(options.pop("name"), {"seed": 1, "top_p": 0.5}, **options) as opened:
        yield opened


def test_settings_and_messages_reach_the_provider(model, provider):
    provider.reply = lambda call: "hi"
    messages = [{"role": "system", "content": "s"}, {"role": "user", "content": "u"}]
    assert model.generate(messages, 0.3, 50, top_p=0.9, **NO_CODE) == model.generate("p", **NO_CODE) == "hi"
    first, second = (call.body for call in provider.calls)
    assert first == {
        "model": "model",
        "messages": messages,
        "temperature": 0.3,
        "max_tokens": 50,
        "seed": 1,
        "top_p": 0.9,
    }
    assert (second["top_p"], second["max_tokens"], "temperature" in second) == (0.5, 8192, False)


def test_chat_keeps_a_history_of_whole_exchanges(model, provider):
    provider.reply = lambda call: Http(401, {}) if call.turns[-1] == "fails" else "+".join(call.turns)
    assert model.chat("a") == "a"
    with pytest.raises(DcbenchError):
        model.chat("fails")
    assert model.chat("b") == "a+a+b"
    assert [turn["role"] for turn in model.history] == ["user", "assistant"] * 2
    model.clear_history()
    assert model.chat("c") == "c"


def test_code_runs_with_the_users_flag(model, provider):
    provider.reply = lambda call: "```python\n6 * 7\n```\nGO! 41" if len(call.turns) == 1 else "done"
    output = model.generate("p", code_execution_flag="GO!")
    assert "42" in output and "41" not in output and output.endswith("done")


def test_it_waits_out_a_rate_limit_and_then_gives_up(model, provider):
    provider.reply = lambda call: Http(429, {}) if len(provider.calls) == 1 else "ok"
    assert model.generate("p", **NO_CODE) == "ok"
    provider.reply = lambda call: Http(429, {}, (("retry-after", "100"),))
    with pytest.raises(DcbenchError, match="retry_for"):
        model.generate("p", **NO_CODE)


def test_a_request_larger_than_the_quota_is_refused(provider):
    model = LanguageModel("own/model", base_url=provider.url, tpm=100)
    with model, pytest.raises(DcbenchError, match="quota"):
        model.generate("long " * 1000, **NO_CODE)
    assert provider.calls == []


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_a_stream_has_the_text_of_the_reply(simulator, wire):
    with LanguageModel("sim/small", base_url=simulator.url, wire=wire) as model:
        assert "".join(model.stream("1 2 3 4")) == model.generate("1 2 3 4", **NO_CODE) != ""
        assert "<answer>" in model.generate("1 2 3 4", use_code_interpreter=True)


@pytest.mark.parametrize("shows_answers", [True, False])
def test_rounds_are_reported_with_their_sheets(model, provider, shows_answers):
    row = model.advanced_generate(
        "DynamicCheatsheet_Cumulative", "Question #7:\nq", "start", GENERATOR, CURATOR,
        max_tokens=10, max_num_rounds=2, add_previous_answers_to_cheatsheet=shows_answers, **NO_CODE,
    )  # fmt: skip
    sheets = [(step["current_cheatsheet"], step["new_cheatsheet"]) for step in row["steps"]]
    assert sheets == [("start", "sheet 2"), ("sheet 2", "sheet 4")]
    assert row["steps"][0]["generator_prompt"] == provider.calls[0].prompt == "G start | Question #7:\nq"
    assert ("Round 1: 7" in provider.calls[2].prompt) == shows_answers
    assert (row["final_answer"], row["final_cheatsheet"]) == ("7", "sheet 4")
    assert [call.body["max_tokens"] for call in provider.calls] == [10, 20, 10, 20]


@pytest.mark.parametrize(
    ("name", "shown", "sheet"),
    [
        ("Dynamic_Retrieval", ["near", "middle"], "Below are"),
        ("DynamicCheatsheet_RetrievalSynthesis", ["near", "middle"], "sheet 1"),
        ("DynamicCheatsheet_CumulativeRetrieval", ["near", "middle"], "sheet 2"),
        ("FullHistoryAppending", ["middle", "far", "near"], "Below are"),
    ],
)
def test_examples_come_from_the_arguments(model, provider, name, shown, sheet):
    row = model.advanced_generate(
        name, "Question #4:\nq", "start", original_input_corpus=["middle", "far", "near", "q"],
        original_input_embeddings=np.array([[5, 5], [0, 1], [0.1, 0.01], [3, 0]]),
        generator_outputs_so_far=["MIDDLE", "FAR", "NEAR"], retrieve_top_k=2, **NO_CODE,
    )  # fmt: skip
    assert row["top_k_original_inputs"] == shown
    assert row["top_k_original_outputs"] == [text.upper() for text in shown]
    assert row["final_cheatsheet"].startswith(sheet)
    assert all(text.upper() in provider.calls[0].prompt for text in shown)


@pytest.mark.parametrize(
    "name",
    [
        "EmptyCheatsheet",
        "Dynamic_Retrieval",
        "DynamicCheatsheet_Cumulative",
        "DynamicCheatsheet_RetrievalSynthesis",
    ],
)
def test_it_gives_the_keys_and_examples_of_the_recorded_rows(model, paper, name):
    lines = (paper / f"results/AIME_2024/gpt-4o_{name}.jsonl").read_text().split("\n")[:12]
    *earlier, recorded = rows = [json.loads(line) for line in lines]
    corpus = [row["raw_input"] for row in rows]
    row = model.advanced_generate(
        name, recorded["input"], original_input_corpus=corpus,
        original_input_embeddings=read_embeddings(Path(paper, "embeddings/AIME_2024.csv"), corpus),
        generator_outputs_so_far=[row["final_output"] for row in earlier], **NO_CODE,
    )  # fmt: skip
    assert recorded.keys() - row.keys() == {"input", "target", "raw_input"}
    assert recorded["steps"][0].keys() <= row["steps"][0].keys()
    assert row.get("top_k_original_inputs") == recorded.get("top_k_original_inputs")


def test_bad_input_costs_nothing(model, provider):
    past = {"original_input_corpus": ["a", "q"], "generator_outputs_so_far": ["A"]}
    for message, call in {
        "Did you mean 'Dynamic_Retrieval'": lambda: model.advanced_generate("DynamicRetrieval", "q"),
        "needs 2 rows": lambda: model.advanced_generate("Dynamic_Retrieval", "q", **past),
        r"\(3, 3\), and needs 2": lambda: model.advanced_generate(
            "Dynamic_Retrieval", "q", original_input_embeddings=np.eye(3), **past
        ),
        "needs .*QUESTION": lambda: model.advanced_generate("default", "q", None, "no slots"),
        "message 0 needs": lambda: model.generate([{"role": "tool", "content": "x"}]),
        "cannot be set in params": lambda: model.generate("p", n=2),
        "OpenAI or Anthropic": lambda: model.generate("p", use_code_interpreter=True),
        "OPENAI_API_KEY": lambda: LanguageModel("gpt-4o"),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
    assert provider.calls == []


def test_a_well_known_name_needs_no_provider():
    names = ["o3-mini", "claude-sonnet-4-6", "ollama/gpt-oss", "olmo"]
    assert list(map(with_provider, names)) == ["openai/o3-mini", "anthropic/claude-sonnet-4-6", *names[2:]]
