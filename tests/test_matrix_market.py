"""The Matrix Market reader, and conjugate-gradient on the files that it reads."""

import gzip

import pytest
from harness import BUILD, build, check, run

SOLVER = BUILD / "workloads/conjugate-gradient"


def matrix(kind, body):
    return f"%%MatrixMarket matrix {kind}\n{body}"


def general(body):
    return matrix("coordinate real general", body)


PLAIN = general("2 3 3\n1 1 1.5\n2 3 -2\n1 2 4e2\n")
ROWS = "1.5 400 0\n0 0 -2\n"


def saved(folder, content):
    path = folder / "a.mtx"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path):
    return run([build("c++", "workloads/print_matrix.cpp", "-std=c++17", "-Wall", "-Werror"), path])


READABLE = {
    "plain": (PLAIN, ROWS),
    "crlf": (PLAIN.replace("\n", "\r\n"), ROWS),
    "cr": (PLAIN.replace("\n", "\r"), ROWS),
    "bom": ("\ufeff" + PLAIN, ROWS),
    "capitals": (PLAIN.upper(), ROWS),
    "no last newline": (PLAIN.rstrip(), ROWS),
    "blanks": (PLAIN.replace(" ", " \t ").replace("\n", " \n\n  "), ROWS),
    "comments": (general("% é\n%\n2 3 3\n1 1 1.5 % one\n% more\n2 3 -2\n1 2 400\n%\n"), ROWS),
    "fortran": (general("2 3 3\n1 1 +.15D+01\n2 3 -2.\n1 2 4.0E+002\n"), ROWS),
    "repeats add up": (general("1 2 3\n1 2 1\n1 1 5\n1 2 2\n"), "5 3\n"),
    "no entries": (general("2 1 0\n"), "0\n0\n"),
    "integer": (matrix("coordinate integer general", "1 2 1\n1 2 -7\n"), "0 -7\n"),
    "lower": (matrix("coordinate real symmetric", "2 2 2\n1 1 3\n2 1 5\n"), "3 5\n5 0\n"),
    "upper": (matrix("coordinate real symmetric", "2 2 2\n1 1 3\n1 2 5\n"), "3 5\n5 0\n"),
    "either triangle": (
        matrix("coordinate real symmetric", "3 3 2\n1 2 3\n3 1 5\n"),
        "0 3 5\n3 0 0\n5 0 0\n",
    ),
    "skew": (matrix("coordinate real skew-symmetric", "2 2 1\n2 1 5\n"), "0 -5\n5 0\n"),
    "pattern": (matrix("coordinate pattern symmetric", "2 2 3\n2 1\n1 2\n2 2\n"), "0 1\n1 1\n"),
    "array": (matrix("array real general", "2 3\n1\n2\n3\n4\n0\n6\n"), "1 3 0\n2 4 6\n"),
    "symmetric array": (matrix("array real symmetric", "2 2\n1\n2\n3\n"), "1 2\n2 3\n"),
    "skew array": (
        matrix("array integer skew-symmetric", "3 3\n1\n2\n3\n"),
        "0 -1 -2\n1 0 -3\n2 3 0\n",
    ),
}


@pytest.mark.parametrize("case", READABLE)
def test_a_file_gives_its_values(case, tmp_path):
    content, rows = READABLE[case]
    result = read(saved(tmp_path, content))
    assert (result.stdout, result.stderr) == (rows, "")


@pytest.mark.parametrize(
    "content, message",
    [
        ("", ":1: the file is empty"),
        ("1 1 1\n", ":1: the first word must be %%MatrixMarket"),
        (matrix("coordinate complex general", ""), "not 'complex'"),
        (matrix("coordinate real", ""), ":1: the line ends before the symmetry"),
        (matrix("array pattern general", ""), ":1: an array cannot be a pattern"),
        (matrix("array real general", "99999 99999\n"), ":2: the array has more than 268435456"),
        (matrix("coordinate real symmetric", "2 3 0\n"), ":2: a symmetric or skew-symmetric"),
        (matrix("coordinate real symmetric", "2 2 2\n1 2 1\n2 1 1\n"), "both (1, 2) and its"),
        (matrix("coordinate real skew-symmetric", "2 2 1\n1 1 1\n"), ":3: a skew-symmetric"),
        (general("% only\n"), ":2: the file ends before the matrix's size"),
        (general("16777217 1 0\n"), ":2: the number of rows must be a whole number from 1 to 1677"),
        (general("2 2 268435456\n1 1 1\n"), ":3: the file ends after 1 of the 268435456 entries"),
        (general("2 2 1\n1 1 1\n2 2 1\n"), ":4: the file goes on after the 1 entries"),
        (
            general("2 2 1\r\n\r\n0 1 1\r\n"),
            ":4: the row must be a whole number from 1 to 2, not '0'",
        ),
        (general("2 2 1\n1 3 1\n"), ":3: the column must be"),
        (general("2 2 1\n1 1\n"), ":3: the line ends before the value"),
        (general("2 2 1\n1 1 1,5\n"), "not '1,5'"),
        (general("2 2 1\n1 1 nan\n"), "not 'nan'"),
        (general("2 2 1\n1 1 1e999\n"), "not '1e999'"),
        (general("2 2 1\n1 1 \x1b[0m\n"), r"not '\x1b[0m'"),
        (general("2 2 1\n1 1 1 0\n"), ":3: unexpected '0'"),
        (gzip.compress(PLAIN.encode(), mtime=0), "the file is compressed"),
        (PLAIN.encode("utf-16"), "the file is UTF-16"),
    ],
    ids=lambda value: value[-40:] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_gets_its_cause_and_line(content, message, tmp_path):
    path = saved(tmp_path, content)
    result = read(path)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"{path}:") and message in result.stderr


def test_what_is_not_a_file_is_named(tmp_path):
    assert read(tmp_path / "none").stderr == f"{tmp_path}/none: No such file or directory\n"
    assert read(tmp_path).stderr == f"{tmp_path}: Is a directory\n"


def arrow(field, value):
    """A diagonal with a full first column, so that rows differ widely in length."""
    entries = [f"{i} {i} {value(50 * i)}" for i in range(1, 71)]
    entries += [f"{i} 1 {value(-1)}" for i in range(2, 71)]
    return matrix(f"coordinate {field} symmetric", "70 70 139\n" + "\n".join(entries))


@pytest.mark.parametrize("variant", ["flawed", "fixed"])
@pytest.mark.parametrize(
    "content",
    [
        arrow("real", float),
        arrow("real", lambda value: value * 1e-170),
        arrow("real", lambda value: value * 1e170),
        arrow("pattern", lambda _: ""),
    ],
    ids=["real", "tiny", "huge", "pattern"],
)
def test_the_solver_solves_a_file(content, variant, tmp_path):
    outcome = check(SOLVER, variant, "--matrix", saved(tmp_path, content))
    assert outcome.status == 0, outcome.stderr
    assert "70 unknowns, 208 entries" in outcome.stdout and "result correct" in outcome.stdout
    assert ("Laplacian" in outcome.stdout) == ("pattern" in content)


@pytest.mark.parametrize(
    "content, message",
    [
        (PLAIN, "but it is 2 x 3"),
        (general("2 2 1\n1 1 1\n"), "but (2, 2) is 0"),
        (general("2 2 3\n1 1 1\n2 2 1\n1 2 3\n"), "but (1, 2) is 3 and (2, 1) is 0"),
        (matrix("array real symmetric", "2 2\n1\n-9\n1\n"), "no convergence"),
        (general("2 2 1\n1 1 x\n"), "a.mtx:3: the value"),
    ],
    ids=["oblong", "diagonal", "asymmetric", "indefinite", "unreadable"],
)
def test_the_solver_says_why_it_cannot_solve_a_file(content, message, tmp_path):
    outcome = check(SOLVER, "resident", "--matrix", saved(tmp_path, content))
    assert outcome.status == 1 and message in outcome.stderr
    assert "result correct" not in outcome.stdout
