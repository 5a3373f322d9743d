import os
import pickle

import pytest
from pydantic import ValidationError

from dcbench.errors import InputError
from dcbench.providers.contract import Usage
from dcbench.providers.keys import read_environment
from dcbench.providers.models import ModelConfig, resolve_model
from tests.providers.scripted import KEY, KEYS, model

ELSEWHERE = "https://gateway.invalid/v1"  # only resolved, never called


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("opnai/gpt-6", {}, "Did you mean 'openai'"),
        ("gpt-6-luna", {}, "'openai/gpt-6-luna'"),
        ("openai/", {}, "provider/model"),
        ("openai", {"api_key_env": "MY_KEY"}, "MY_KEY is not set"),
        ("openai", {"sim": {}}, "only to sim/"),
        ("deepseek/d", {"wire": "anthropic"}, "base_url"),
        ("anthropic/claude-opus-4-7", {"temperature": 0}, "no `temperature`"),
        ("anthropic/claude-sonnet-5", {"params": {"top_p": 0.9}}, "no `top_p`"),
        ("anthropic/claude-haiku-4-5", {"temperature": 1.5}, "between 0 and 1"),
        ("anthropic/claude-haiku-4-5", {"params": {"thinking": {"budget_tokens": 9000}}}, "over 9000"),
    ],
)
def test_bad_model_is_refused_with_the_cause(name, options, message):
    with pytest.raises(InputError, match=message):
        model(name, **options)


@pytest.mark.parametrize(
    "options",
    [
        *({"params": {name: 1}} for name in ("messages", "stream", "model", "max_completion_tokens", "n")),
        *({"base_url": url} for url in ("localhost:8000", "http://u:p@h/v1", "http://h:x", "http://h?key=1")),
        {"api_key_env": "sk-abc-def"},
        {"max_tokens": 0},
        {"max_tokens": True},
        {"rpm": -1},
        {"price": {"input": 1}},
        {"params": {"top_p": float("nan")}},
    ],
)
def test_bad_option_is_refused(options):
    with pytest.raises(ValidationError):
        ModelConfig(name="vllm/m", **options)


@pytest.mark.parametrize(
    "name", ["claude-sonnet-4-6", "claude-3-5-sonnet-20241022", "claude-opus-4-20250514"]
)
def test_older_claude_takes_a_temperature(name):
    assert model(f"anthropic/{name}", temperature=0).body_fields == {"temperature": 0}


def test_key_is_needed_only_to_call():
    config = ModelConfig(name="xai/grok-4")
    with pytest.raises(InputError, match="XAI_API_KEY is not set"):
        resolve_model(config, {"XAI_API_KEY": " ", "OPENAI_API_KEY": KEY})
    assert resolve_model(config, {}, need_key=False).identity() == model("xai/grok-4").identity()


def test_key_is_trimmed_checked_and_never_shown():
    found = model("openai", {"OPENAI_API_KEY": f" {KEY}\n"})
    assert pickle.loads(pickle.dumps(found)).api_key == KEY
    assert KEY not in f"{found!r} {found.identity()} {found.quota_key}"
    for options in (
        {"environment": {"OPENAI_API_KEY": "hush\nhush"}},
        {"api_key_env": "gsk_hush" + "a1" * 20},
    ):
        with pytest.raises(InputError) as raised:
            model("openai", **options)
        assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "options", "sent"),
    [
        ("openai", {"base_url": ELSEWHERE}, False),
        ("openai", {"base_url": "https://api.openai.com.invalid/v1"}, False),
        ("openai", {"base_url": "http://127.0.0.1.invalid/v1"}, False),
        ("mine/m", {"base_url": "http://127.0.0.1:1/v1"}, False),
        ("sim/small", {}, False),
        ("openai", {"base_url": ELSEWHERE, "api_key_env": "OPENAI_API_KEY"}, True),
        ("openai", {"base_url": "https://eu.api.openai.com/v1"}, True),
        ("openai", {"base_url": "http://localhost:1/v1"}, True),
    ],
)
def test_where_a_providers_key_and_organisation_go(name, options, sent):
    found = model(name, KEYS | {"OPENAI_ORG_ID": "org"}, **options)
    assert (found.api_key == KEY, bool(found.account_headers)) == (sent, sent)


def test_address_from_the_environment_is_for_its_own_provider():
    environment = KEYS | {"OPENAI_BASE_URL": f"{ELSEWHERE}/"}
    assert (model("openai", environment).base_url, model("openai", environment).api_key) == (ELSEWHERE, KEY)
    assert model("deepseek/d", environment).base_url == "https://api.deepseek.com"
    assert model("anthropic", environment).base_url == "https://api.anthropic.com"
    with pytest.raises(InputError, match="OPENAI_BASE_URL"):
        model("openai", KEYS | {"OPENAI_BASE_URL": "nowhere"})


def test_address_suits_the_wire():
    assert model("vllm/m", wire="anthropic").base_url == "http://localhost:8000"
    assert model("ollama/m", base_url="http://127.0.0.1:1/").base_url == "http://127.0.0.1:1/v1"
    assert model("sim/small").base_url is None
    assert model("sim/small").with_simulator("http://127.0.0.1:1").base_url == "http://127.0.0.1:1/v1"
    assert model("vllm/m").with_simulator("http://127.0.0.1:1") == model("vllm/m")


def test_identity_is_only_what_decides_replies():
    plain = model("xai/grok-4").identity()
    same = {"label": "x", "base_url": ELSEWHERE, "rpm": 1, "cache": False, "price": {"input": 1, "output": 1}}
    assert model("grok/grok-4", **same).identity() == plain
    for change in ({"max_tokens": 5}, {"temperature": 0}, {"params": {"seed": 1}}):
        assert model("xai/grok-4", **change).identity() != plain
    assert model("sim/a", sim={"latency": 9}).identity() == model("sim/a").identity()
    assert model("sim/a", sim={"context": 9}).identity() != model("sim/a").identity()


def test_quota_is_shared_by_endpoint_key_and_model():
    key = model("openai").quota_key
    assert model("openai", label="cold", temperature=0).quota_key == key
    assert model("openai/gpt-6-sol").quota_key != key
    assert model("openai", {"OPENAI_API_KEY": "other"}).quota_key != key
    assert model("sim/a").with_simulator("http://127.0.0.1:1").quota_key == model("sim/a").quota_key


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("openai", (8000, 900, 50)),
        ("anthropic", (350, 300, 50)),
        ("gemini/g", (900, 900, 50)),
        ("xai/g", (950, 900, 50)),
    ],
)
def test_quota_cost_follows_the_provider(name, expected):
    names = ("requests", "tokens", "input_tokens", "output_tokens")
    assert model(name).quota_cost(Usage(900, 50, 600, 200), 8000) == dict(
        zip(names, (1, *expected), strict=True)
    )


@pytest.mark.parametrize(
    ("name", "minimum"),
    [
        ("anthropic/claude-opus-5", 512),
        ("anthropic/claude-sonnet-5-6", 512),
        ("anthropic/claude-sonnet-5", 1024),
        ("anthropic/claude-opus-4-8", 1024),
        ("anthropic/claude-opus-4-7", 2048),
        ("anthropic/claude-haiku-4-5-20251001", 4096),
        ("openai/gpt-6.1-sol", 1024),
        ("openai/gpt-4o", None),
        ("ollama/m", None),
    ],
)
def test_cache_minimum(name, minimum):
    assert model(name).cache_minimum_tokens == minimum


def test_configured_concurrency_is_fixed():
    assert (model("openai").start_concurrency, model("openai").max_concurrency) == (64, 1024)
    fixed = model("ollama/m", concurrency=9)
    assert (fixed.start_concurrency, fixed.max_concurrency) == (9, 9)


def test_environment_beats_dotenv_beats_config_env(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("\ufeffDC_B=dotenv\r\nDC_A=dotenv\r\nDC_C=\r\n", encoding="utf-8")
    (tmp_path / "config.env").write_text("DC_A=config\nDC_B=config\nexport DC_C='config'\n")
    monkeypatch.setenv("DC_A", "process")
    found = read_environment(tmp_path, tmp_path / "absent")
    assert [found[name] for name in ("DC_A", "DC_B", "DC_C")] == ["process", "dotenv", "config"]
    assert "DC_B" not in os.environ


def test_unreadable_key_file_is_named(tmp_path):
    (tmp_path / ".env").write_text("A=b", encoding="utf-16")
    with pytest.raises(InputError, match=r"\.env: save it as UTF-8"):
        read_environment(tmp_path)
