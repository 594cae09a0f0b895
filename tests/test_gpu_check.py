"""The command that checks a card, on CPU tensors."""

import subprocess
import sys
from pathlib import Path

from benchmarks import gpu


def test_every_part_runs_and_agrees_with_the_cpu():
    command = [sys.executable, "-m", "benchmarks.gpu", "--device", "torch-cpu", "--quick"]
    checkout = Path(__file__).parents[1]
    done = subprocess.run([*command, "--processes=1"], cwd=checkout, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout
    assert done.stdout.count("views took") == 2


def test_a_wrong_number_or_a_crash_fails_and_a_missing_package_is_skipped(capsys):
    def part(finding, package="math"):
        __import__(package)
        yield gpu.within("the GVI", *finding)

    assert gpu.report("close", part(([0.1, -0.3], 0.3)))
    assert not gpu.report("far", part(([0.4, -0.4], 0.3)))
    assert not gpu.report("no number", part(([float("nan")], 0.3)))
    assert gpu.report("bare host", part(([9], 0.3), "absent_package"))
    assert "skipped No module named 'absent_package'" in capsys.readouterr().out
