"""The stored tables. Long text lives once in `texts`; columns that end in `_id` point into it."""

import pyarrow as pa

FORMAT_VERSION = 1

_TEXT_ID = pa.int64()
_TIME = pa.timestamp("us", tz="UTC")
# `checkpoint` is null for a learning question. For a held-out one, `position` counts within the held-out set.
_PLACE = [("shard", pa.string()), ("position", pa.int32()), ("checkpoint", pa.int32())]
# `sequence` orders a question's calls and code runs; `request` and `occurrence` find one again on resume.
_EFFECT = [*_PLACE, ("sequence", pa.int32()), ("request", pa.int64()), ("occurrence", pa.int32())]

TABLES: dict[str, pa.Schema] = {
    # Written in this order, so no row on disk points at something that is not there yet.
    "texts": pa.schema([("id", _TEXT_ID), ("text", pa.string())]),
    "calls": pa.schema(
        [
            *_EFFECT,
            ("role", pa.string()),
            ("called_model", pa.string()),
            ("reported_model", pa.string()),
            ("messages", pa.list_(pa.struct([("role", pa.string()), ("part_ids", pa.list_(_TEXT_ID))]))),
            ("reply_id", _TEXT_ID),
            ("reasoning_id", _TEXT_ID),
            ("status", pa.string()),
            ("finish_reason", pa.string()),
            ("input_tokens", pa.int64()),
            ("output_tokens", pa.int64()),
            ("cached_tokens", pa.int64()),
            ("cache_write_tokens", pa.int64()),
            ("reasoning_tokens", pa.int64()),
            ("cost_usd", pa.float64()),
            ("latency_s", pa.float64()),
            ("attempts", pa.int32()),
            ("started_at", _TIME),
        ]
    ),
    "code_runs": pa.schema(
        [
            *_EFFECT,
            ("code_id", _TEXT_ID),
            ("output_id", _TEXT_ID),
            ("outcome", pa.string()),
            ("seconds", pa.float64()),
        ]
    ),
    "results": pa.schema(
        [
            *_PLACE,
            ("question_id", _TEXT_ID),
            ("shown_ids", pa.list_(_TEXT_ID)),  # the question's parts as shown: numbered, with instructions
            ("target", pa.string()),
            ("answer", pa.string()),
            ("correct", pa.bool_()),
            ("status", pa.string()),
            ("graded_by", pa.string()),
            ("output_id", _TEXT_ID),
            ("memory_id", _TEXT_ID),
            ("memory_chars", pa.int32()),
            ("placeholder", pa.bool_()),
            ("notes_id", _TEXT_ID),
            ("curations", pa.list_(pa.struct([("proposal", pa.string()), ("admitted", pa.bool_())]))),
            ("retrieved", pa.list_(pa.int32())),
            ("similarities", pa.list_(pa.float32())),
            ("dropped_examples", pa.int32()),
        ]
    ),
}

SHARDS = pa.schema(
    [
        ("shard", pa.string()),
        ("task", pa.string()),
        ("model", pa.string()),
        ("approach", pa.string()),
        ("seed", pa.int64()),
        ("method", pa.string()),  # the approach's name, whatever its label
        ("feedback", pa.string()),
        ("batch", pa.int32()),
        ("simulated", pa.bool_()),
        ("superseded", pa.bool_()),
        ("state", pa.string()),
        ("reason", pa.string()),
        ("planned", pa.int32()),
        ("holdout_planned", pa.int32()),
        ("checkpoints", pa.list_(pa.int32())),  # the planned ones; an earlier `limit` may have left others
        ("source", pa.string()),
        ("initial_memory", pa.string()),
        ("scorer", pa.string()),
        ("fingerprint", pa.string()),
        ("settings", pa.string()),
        ("versions", pa.string()),
        ("created_at", _TIME),
    ]
)
