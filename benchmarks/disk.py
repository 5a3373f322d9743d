"""The paper's recorded runs once imported, against their JSONL."""

from collections.abc import Iterator

from benchmarks.bench import DCBENCH, Bench, bytes_in
from benchmarks.figures import Figure


def measure(bench: Bench) -> Iterator[Figure]:
    assert bench.paper
    every_file = sorted(bench.paper.glob("results/*/*.jsonl"))
    files, out = bench.size(every_file, every_file[:2]), bench.new_folder() / "out"
    command = bench.run(DCBENCH, "import", *files, "--out", out)
    before, after = sum(file.stat().st_size for file in files), bytes_in(out)
    what = f"{len(files)} recorded runs ({before / 1e6:.0f} MB of JSONL)"
    yield Figure(
        f"{what}, imported; the JSONL's size over it", after / 1e6, "MB", before / after, at_least=15
    )
    yield Figure(f"{what}: `import`", command.wall_s, "s")
