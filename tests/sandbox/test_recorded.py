import random

from benchmarks.sandbox import recorded_snippets


def test_confinement_changes_no_recorded_snippets_output(paper, make_box):
    snippets = [code for code in recorded_snippets(paper) if "random" not in code and "scipy" not in code]
    boxes = make_box(cpu_seconds=0.2), make_box(cpu_seconds=0.2, confine=False)
    pairs = [[box.start(code) for box in boxes] for code in random.Random(0).sample(snippets, 40)]
    results = [[run.result() for run in pair] for pair in pairs]
    finished = [pair for pair in results if all(result.outcome != "timeout" for result in pair)]
    assert sum(confined.outcome == "ok" for confined, _ in finished) >= 25
    assert [confined.output for confined, _ in finished] == [unconfined.output for _, unconfined in finished]
