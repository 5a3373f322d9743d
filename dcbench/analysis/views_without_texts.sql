CREATE VIEW results AS SELECT * EXCLUDE (checkpoint) FROM graded_rows WHERE checkpoint IS NULL;
CREATE VIEW holdout AS FROM graded_rows WHERE checkpoint IS NOT NULL;
CREATE VIEW calls AS FROM call_rows;
CREATE VIEW code_runs AS FROM code_run_rows;
