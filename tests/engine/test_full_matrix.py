import yaml

from tests.support import ROOT


def test_the_full_configs_matrix_completes_on_ray(workspace, paper):
    config = yaml.safe_load((ROOT / "configs" / "full.yaml").read_text())
    models = ["sim/small", {"name": "sim/large", "wire": "anthropic"}]
    result = workspace.configure(**config | {"models": models, "data_dir": str(paper), "limit": 3}).command()
    assert result.returncode == 0, result.stderr
    assert workspace.column("SELECT n FROM leaderboard") == [3] * 8 * 2 * 7
    assert "simulated" in result.stdout and "Bound by" in result.stderr
