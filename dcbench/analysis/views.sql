-- The public views: the rows of rows.sql with their texts.

CREATE VIEW graded AS
SELECT task, model, approach, seed, checkpoint, position, question.text AS question, target, answer, correct,
    status, output.text AS output, memory.text AS memory, retrieved, source, similarities, dropped_examples,
    notes.text AS notes, memory_chars, memory_growth, memory_shrank, placeholder, rejected_sheets, curations,
    graded_by, method, feedback, batch, simulated, shard, question_id
FROM graded_rows
LEFT JOIN stored_texts question ON question.id = question_id
LEFT JOIN stored_texts output ON output.id = output_id
LEFT JOIN stored_texts memory ON memory.id = memory_id
LEFT JOIN stored_texts notes ON notes.id = notes_id;

CREATE VIEW results AS SELECT * EXCLUDE (checkpoint) FROM graded WHERE checkpoint IS NULL;

CREATE VIEW holdout AS FROM graded WHERE checkpoint IS NOT NULL;

CREATE VIEW calls AS
WITH turns AS (
    SELECT shard, position, checkpoint, request, occurrence, sequence,
        unnest(messages) AS message, generate_subscripts(messages, 1) AS turn
    FROM stored_calls
), parts AS (
    SELECT * EXCLUDE (message), message.role AS speaker,
        unnest(message.part_ids) AS id, generate_subscripts(message.part_ids, 1) AS part
    FROM turns
), contents AS (
    SELECT shard, position, checkpoint, request, occurrence, sequence, turn, speaker,
        string_agg(text, '' ORDER BY part) AS content
    FROM parts JOIN stored_texts USING (id) GROUP BY ALL
), prompts AS (
    SELECT shard, position, checkpoint, request, occurrence, sequence,
        string_agg(content, chr(10) || chr(10) ORDER BY turn) AS prompt,
        list({'role': speaker, 'content': content} ORDER BY turn) AS messages
    FROM contents GROUP BY ALL
)
SELECT task, model, approach, seed, c.checkpoint, c.position, c.sequence, role,
    input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens, cost_usd,
    latency_s, attempts, status, finish_reason, called_model, reported_model, started_at,
    p.prompt, p.messages, reply.text AS reply, reasoning.text AS reasoning,
    method, feedback, batch, simulated, c.shard
FROM call_rows c
LEFT JOIN prompts p ON p.shard = c.shard AND p.position = c.position
    AND p.checkpoint IS NOT DISTINCT FROM c.checkpoint AND p.sequence IS NOT DISTINCT FROM c.sequence
    AND p.request IS NOT DISTINCT FROM c.request AND p.occurrence IS NOT DISTINCT FROM c.occurrence
LEFT JOIN stored_texts reply ON reply.id = reply_id
LEFT JOIN stored_texts reasoning ON reasoning.id = reasoning_id;

CREATE VIEW code_runs AS
SELECT task, model, approach, seed, checkpoint, position, sequence, code.text AS code, output.text AS output,
    outcome, seconds, method, feedback, batch, simulated, shard
FROM code_run_rows
LEFT JOIN stored_texts code ON code.id = code_id
LEFT JOIN stored_texts output ON output.id = output_id;
