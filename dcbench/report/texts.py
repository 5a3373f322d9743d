"""Which transcripts fit in the report, and their texts, each stored once."""

from collections import defaultdict
from functools import cache
from itertools import count

from dcbench.analysis.snapshot import Database, fetch
from dcbench.analysis.transcripts import read_outlines, read_texts, replace_ids
from dcbench.sheets import has_placeholder
from dcbench.storage.rows import Row

_FAULTS_FIRST = 200
_FAULTS_PER_SHARD = 5
_CHUNK_CHARS = 1 << 20  # the page unpacks a whole chunk to read one text
_REFERENCE_BYTES = 32  # what a text costs each time that it is used again
_OPENING_CHARS = 400

_MEASURE = f"""
    CREATE TEMP TABLE text_sizes AS
    SELECT id, length(text) AS size,
        if(id IN (SELECT question_id FROM stored_results), text[:{_OPENING_CHARS}], NULL) AS opening
    FROM stored_texts"""
_RANK = f"""
    CREATE TEMP TABLE ranked AS
    WITH places AS (
        SELECT *,
            dense_rank() OVER (PARTITION BY task, model, approach ORDER BY seed) AS nth_seed,
            if(lag(position) OVER chain = position - 1, lag(memory_id) OVER chain, NULL) AS previous_id,
            checkpoint IS NULL AND memory_id IS NOT NULL AND lead(position) OVER chain IS NULL AS is_last,
            CASE WHEN checkpoint IS NOT NULL THEN 0
                WHEN memory_shrank AND method <> 'synthesis' THEN 3 + coalesce(placeholder::INT, 0)
                WHEN placeholder AND memory_growth < 0 THEN 2
                WHEN rejected_sheets > 0 THEN 1 ELSE 0 END AS harm
        FROM graded_rows WHERE shard IN (SELECT unnest($shards::VARCHAR[]))
        WINDOW chain AS (PARTITION BY shard, checkpoint ORDER BY position)
    ), worst AS (
        SELECT shard, position,
            row_number() OVER (ORDER BY harm DESC, memory_growth, shard, position) AS fault
        FROM (
            FROM places WHERE harm > 0
            QUALIFY row_number() OVER (PARTITION BY shard ORDER BY harm DESC, memory_growth, position)
                <= {_FAULTS_PER_SHARD}
        ) QUALIFY fault <= {_FAULTS_FIRST}
    )
    SELECT shard, checkpoint, position, previous_id, placeholder,
        [question_id, output_id, memory_id, previous_id, notes_id] AS ids,
        coalesce(length(answer), 0) + coalesce(length(target), 0) AS inline_size,
        row_number() OVER (
            ORDER BY if(checkpoint IS NULL, fault, NULL) NULLS LAST, is_last AND nth_seed = 1 DESC, nth_seed,
                coalesce(checkpoint, position), checkpoint NULLS LAST, position, task, model, approach
        ) AS turn
    FROM places LEFT JOIN worst USING (shard, position)"""
_SAME_PLACE = (
    "r.shard = x.shard AND r.position = x.position AND r.checkpoint IS NOT DISTINCT FROM x.checkpoint"
)
_CHOOSE = f"""
    CREATE TEMP TABLE chosen AS
    WITH lists AS (
        SELECT turn, ids FROM ranked
        UNION ALL SELECT turn, flatten([m.part_ids FOR m IN messages]) || [reply_id, reasoning_id]
            FROM stored_calls x JOIN ranked r ON {_SAME_PLACE}
        UNION ALL SELECT turn, [code_id, output_id] FROM stored_code_runs x JOIN ranked r ON {_SAME_PLACE}
    ), first_uses AS (
        SELECT id, min(turn) AS turn FROM (SELECT turn, unnest(ids) AS id FROM lists) GROUP BY id
    ), costs AS (
        SELECT turn, size FROM first_uses JOIN text_sizes USING (id)
        UNION ALL SELECT turn, len(ids) * {_REFERENCE_BYTES} FROM lists
        UNION ALL SELECT turn, inline_size FROM ranked
    ), fitting AS (
        SELECT turn FROM costs GROUP BY turn QUALIFY sum(sum(size)) OVER (ORDER BY turn) <= $budget
    )
    SELECT shard, checkpoint, position, previous_id, placeholder FROM ranked SEMI JOIN fitting USING (turn)"""


def measure_texts(database: Database) -> None:
    """Make `text_sizes`, with the opening of each question, in one pass over all stored text."""
    database.execute(_MEASURE)


def choose_transcripts(database: Database, shards: list[str], budget: int) -> tuple[int, int]:
    """Make `chosen`: the questions of these shards whose texts fit. Returns how many do, and of how many."""
    database.execute(_RANK, {"shards": shards})
    database.execute(_CHOOSE, {"budget": budget})
    (counts,) = fetch(database, "SELECT (SELECT count(*) FROM chosen) AS fit, count(*) AS wanted FROM ranked")
    return counts["fit"], counts["wanted"]


def pack_transcripts(database: Database) -> tuple[dict[str, list[Row]], list[list[str]]]:
    """The chosen transcripts by shard, and the chunks of text that they point into by number.

    Texts are numbered in order of use, which puts each sheet near the last, where compression finds it.
    """
    chosen = {
        (row["shard"], row["checkpoint"], row["position"]): row for row in fetch(database, "FROM chosen")
    }
    numbers: dict[int, int] = defaultdict(count().__next__)
    by_shard: dict[str, list[Row]] = defaultdict(list)
    with_placeholders = []
    for outline in read_outlines(database, "chosen"):
        shard = outline.pop("shard")
        place = chosen[shard, outline["checkpoint"], outline["position"]]
        transcript = replace_ids({"previous_id": place["previous_id"]} | outline, numbers.__getitem__)
        by_shard[shard].append(transcript)
        if place["placeholder"] and outline["checkpoint"] is None:
            with_placeholders.append((transcript, outline["memory_id"]))
    texts = read_texts(database, numbers)
    is_placeholder = cache(has_placeholder)
    for transcript, sheet in with_placeholders:
        lines = enumerate(texts[sheet].split("\n"))
        transcript["placeholder_lines"] = [number for number, line in lines if is_placeholder(line)]
    return by_shard, _chunks([texts[identifier] for identifier in numbers])


def _chunks(texts: list[str]) -> list[list[str]]:
    chunks: list[list[str]] = []
    room = 0
    for text in texts:
        if room <= 0:
            chunks.append([])
            room = _CHUNK_CHARS
        chunks[-1].append(text)
        room -= len(text)
    return chunks
