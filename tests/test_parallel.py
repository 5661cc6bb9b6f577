"""Ranks of a parallel job record, and `warpcheck report` merges them."""

import os
import shlex
import shutil
import socket

import pytest
from harness import DEBUG, WARPCHECK, nvcc, report, run
from report_support import tour

ON_CPU = (WARPCHECK, "run", "--device", "cpu")
# Loopback and shared memory only.
MPIRUN = (
    "mpirun --oversubscribe --bind-to none --host localhost:4 -n 4 --mca plm isolated "
    "--mca btl self,vader --mca oob_tcp_if_include lo"
)
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1}


@pytest.fixture(scope="module")
def leaky():
    return nvcc("cli/leaky.cu", *DEBUG)


@pytest.mark.skipif(not shutil.which("ompi_info"), reason="needs Open MPI")
def test_four_ranks_under_mpirun(leaky, tmp_path):
    script = f"case $OMPI_COMM_WORLD_RANK in 1) exec {tour()};; *) exec {leaky};; esac"
    options = ["--trace", "my traces", "--all", "--html", "job.html"]
    result = run([*MPIRUN.split(), *ON_CPU, *options, "sh", "-c", script], AS_ROOT, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "[memory-leak]" not in result.stderr
    traces = sorted((tmp_path / "my traces").glob("*.wct"))
    names = [trace.name.rsplit("-", 1)[0] for trace in traces]
    assert names == [f"{socket.gethostname()}-rank{rank}" for rank in range(4)]

    (line,) = [line for line in result.stderr.splitlines() if "merge them with" in line]
    command = shlex.split(line.split("merge them with: ")[1])
    merged = run([WARPCHECK, *command[1:]], cwd=tmp_path)
    assert "3 KiB of device memory is never freed" in merged.stderr
    assert "  on ranks 0, 2-3\n" in merged.stderr and "[failed-call]" in merged.stderr
    assert (tmp_path / "job.html").exists()

    whole = report(tmp_path / "my traces")
    assert [f["ranks"] for f in whole.findings("bank-conflict")] == [[1]]
    assert "missing_ranks" not in whole.report["run"]
    os.remove(traces[2])
    lacking = report(tmp_path / "my traces")
    assert lacking.report["run"]["missing_ranks"] == [2]
    assert "not checked: rank 2 of 4: the trace is missing" in lacking.stderr


@pytest.mark.parametrize(
    ("rank", "job", "folder"),
    [
        ("SLURM_PROCID", {"SLURM_STEP_NUM_TASKS": 3, "SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0}, "7.0"),
        ("RANK", {"WORLD_SIZE": 3, "TORCHELASTIC_RUN_ID": "a/b"}, "a-b"),
    ],
)
def test_the_variables_of_srun_and_torchrun(leaky, tmp_path, rank, job, folder):
    first, last = (run([*ON_CPU, leaky, "3"], job | {rank: n}, cwd=tmp_path) for n in (0, 2))
    assert (first.returncode, last.returncode) == (3, 3)
    assert f"warpcheck report {tmp_path.resolve()}/warpcheck-trace-{folder}\n" in first.stderr
    assert "warpcheck report" not in last.stderr
    outcome = report(tmp_path / f"warpcheck-trace-{folder}")
    assert [f["ranks"] for f in outcome.findings("memory-leak")] == [[0, 2]]
    assert outcome.report["run"]["missing_ranks"] == [1]


def test_an_earlier_job_does_not_stand_in_for_a_missing_rank(leaky, tmp_path):
    for job, rank in (("old", 0), ("old", 1), ("new", 0)):
        variables = {"RANK": rank, "WORLD_SIZE": 2, "TORCHELASTIC_RUN_ID": job}
        run([*ON_CPU, "--trace", tmp_path, leaky], variables)
    assert "rank 1 of 2 in job new" in report(tmp_path).not_checked()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [("--fail-on error echo", "give --fail-on to the"), ("kernel.cu", "need a program")],
)
def test_what_a_rank_cannot_do_is_refused(tmp_path, words, complaint):
    result = run([*ON_CPU, *words.split()], {"RANK": 0, "WORLD_SIZE": 2}, cwd=tmp_path)
    assert (result.returncode, complaint in result.stderr) == (125, True)
    assert list(tmp_path.iterdir()) == []
