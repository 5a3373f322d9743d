-- The stored rows that count, named by their shard. Long texts are still ids here.

CREATE MACRO sum_if_all_known(x) AS CASE WHEN count(x) = count(*) THEN sum(x) END;

-- A lower `limit` leaves rows on disk that are no longer part of the shard.
CREATE MACRO is_planned(position, checkpoint, planned, checkpoints) AS CASE
    WHEN checkpoint IS NULL THEN position IS NULL OR position < planned
    ELSE coalesce(list_contains(checkpoints, checkpoint), true)
END;

CREATE VIEW current_shards AS
SELECT * REPLACE (
    coalesce(feedback, 'none') AS feedback, coalesce(batch, 1) AS batch, coalesce(simulated, false) AS simulated
)
FROM stored_shards WHERE superseded IS NOT TRUE;

CREATE VIEW result_rows AS
SELECT s.task, s.model, s.approach, s.seed, r.*, s.method, s.feedback, s.batch, s.simulated, s.source,
    -- An imported run does not always show what became of a curation.
    coalesce(len(list_filter(r.curations, lambda c: NOT c.admitted)), if(s.source IS NULL, 0, NULL))
        AS rejected_sheets
FROM stored_results r JOIN current_shards s USING (shard)
WHERE is_planned(r.position, r.checkpoint, s.planned, s.checkpoints);

CREATE VIEW graded_rows AS
SELECT *,
    CASE WHEN checkpoint IS NULL AND lag(position) OVER chain = position - 1
        THEN lag(memory_chars) OVER chain END AS previous_memory_chars,
    memory_chars - previous_memory_chars AS memory_growth,
    coalesce(memory_chars * 2 < previous_memory_chars, false) AS memory_shrank
FROM result_rows
WINDOW chain AS (PARTITION BY task, model, approach, seed, shard, checkpoint ORDER BY position);

CREATE VIEW call_rows AS
SELECT s.task, s.model, s.approach, s.seed, c.*, s.method, s.feedback, s.batch, s.simulated
FROM stored_calls c JOIN current_shards s USING (shard)
WHERE is_planned(c.position, c.checkpoint, s.planned, s.checkpoints);

CREATE VIEW code_run_rows AS
SELECT s.task, s.model, s.approach, s.seed, c.*, s.method, s.feedback, s.batch, s.simulated
FROM stored_code_runs c JOIN current_shards s USING (shard)
WHERE is_planned(c.position, c.checkpoint, s.planned, s.checkpoints);

CREATE VIEW shards AS
WITH progress AS (
    SELECT shard,
        count(*) FILTER (checkpoint IS NULL) AS done,
        count(*) FILTER (checkpoint IS NULL AND correct) AS correct,
        count(checkpoint) AS holdout_done
    FROM stored_results JOIN stored_shards USING (shard)
    WHERE is_planned(position, checkpoint, planned, checkpoints)
    GROUP BY shard
), spending AS (
    -- Every call that was paid for, whether or not the other views show it.
    SELECT shard, count(*) AS calls, sum_if_all_known(cost_usd) AS cost_usd, sum(cost_usd) AS known_cost_usd
    FROM stored_calls GROUP BY shard
)
SELECT task, model, approach, seed,
    CASE
        WHEN superseded THEN 'superseded'
        WHEN state IN ('pending', 'running') AND NOT has_live_writer() THEN 'interrupted'
        ELSE state
    END AS state,
    reason, planned, coalesce(done, 0) AS done, coalesce(correct, 0) AS correct,
    coalesce(holdout_planned, 0) AS holdout_planned, coalesce(holdout_done, 0) AS holdout_done, checkpoints,
    coalesce(calls, 0) AS calls,
    if(calls IS NULL AND source IS NULL, 0, cost_usd) AS cost_usd,
    coalesce(known_cost_usd, 0) AS known_cost_usd,
    method, coalesce(feedback, 'none') AS feedback, coalesce(batch, 1) AS batch,
    coalesce(simulated, false) AS simulated, coalesce(superseded, false) AS superseded,
    source, initial_memory, scorer, settings, versions, fingerprint, created_at, shard
FROM stored_shards LEFT JOIN progress USING (shard) LEFT JOIN spending USING (shard);
