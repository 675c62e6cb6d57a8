"""`ingot plan`. The planner and the CSV reader have their own tests in tests/memory."""

import csv
import itertools
import os
import subprocess
from xml.etree import ElementTree

import pytest

SVG = "{http://www.w3.org/2000/svg}"
HEADER = "id,lower,upper,size\n"
SIMPLE = HEADER + "a,0,2,1024\nb,1,3,512\nc,2,4,1024\n"
# Never more than 4 bytes are live, yet no placement is lower than 5.
AWKWARD = HEADER + "a,0,1,2\nb,0,2,2\nc,1,3,1\nd,1,4,1\ne,2,3,1\nf,2,4,1\ng,3,5,2\nh,4,5,2\n"


@pytest.fixture
def plan(ingot, tmp_path):
    def call(text, *flags, status=0):
        (tmp_path / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return ingot.call("plan", "in.csv", "-o", "out.csv", *flags, status=status, cwd=tmp_path)

    return call


def height_of(path):
    with open(path) as file:
        rows = [{key: int(value) for key, value in row.items() if key != "id"} for row in csv.DictReader(file)]
    for a, b in itertools.combinations(rows, 2):
        if a["lower"] < b["upper"] and b["lower"] < a["upper"]:
            assert a["offset"] + a["size"] <= b["offset"] or b["offset"] + b["size"] <= a["offset"]
    return max(row["offset"] + row["size"] for row in rows)


def test_writes_offsets_and_a_summary(plan, tmp_path):
    assert plan(SIMPLE).stdout.splitlines() == [
        "buffers      3",
        "height       1,536 bytes",
        "lower bound  1,536 bytes",
        "efficiency   100.0%",
        "optimal      proved",
    ]
    written = (tmp_path / "out.csv").read_text().splitlines()
    assert [line.rpartition(",")[0] for line in written] == SIMPLE.splitlines()
    assert height_of(tmp_path / "out.csv") == 1536


def test_fits_refutes_or_gives_up(plan, tmp_path):
    assert "cannot fit into 4 bytes: they need at least 5" in plan(AWKWARD, "--capacity", 4, status=1).stderr
    assert "gave up after 0 steps" in plan(AWKWARD, "--capacity", 4, "--steps", 0, status=1).stderr
    assert not (tmp_path / "out.csv").exists()
    plan(AWKWARD, "--capacity", 5)
    assert height_of(tmp_path / "out.csv") == 5


def test_capacity_takes_units(plan):
    assert "cannot fit into 1,024 bytes" in plan(SIMPLE, "--capacity", "1K", status=1).stderr
    plan(SIMPLE, "--capacity", "2kib")
    for wrong in ["-1", "1.5K", "K", "1T", "99999999999G"]:
        assert "--capacity takes a number of bytes" in plan(SIMPLE, f"--capacity={wrong}", status=2).stderr


def test_online_shows_evictions(plan, tmp_path):
    text = HEADER + "big,0,9,6\nsmall,1,9,4\nlate,2,3,3\n"
    assert "late evicts small (4 bytes at 6)" in plan(text, "--online", "--capacity", 10).stdout
    with open(tmp_path / "out.csv") as file:
        assert [(row["offset"], row["evicted"]) for row in csv.DictReader(file)] == [("0", ""), ("6", "2"), ("6", "")]
    assert "line 2: 'big' finds no room" in plan(text, "--online", "--capacity", 5, status=1).stderr


def test_names_stay_text_in_the_drawing(plan, tmp_path):
    text = (HEADER + "<b>&amp;]]>,0,2,8\nGröße\x01,1,3,8\n").encode() + b"caf\xe9,2,4,8\n"
    plan(text, "--svg", "plan.svg")
    titles = [title.text.partition(":")[0] for title in ElementTree.parse(tmp_path / "plan.svg").iter(SVG + "title")]
    assert titles == ["<b>&amp;]]>", "Größe\ufffd", "caf\ufffd"]


def test_an_empty_list_needs_no_memory(plan, tmp_path):
    assert "0 bytes" in plan(HEADER, "--svg", "plan.svg").stdout
    assert (tmp_path / "out.csv").read_text() == "id,lower,upper,size,offset\n"


def test_a_failure_leaves_no_files(plan, tmp_path):
    assert "in.csv: line 2: the size '1k'" in plan(HEADER + "a,0,1,1k\n", status=1).stderr
    plan(SIMPLE, "--svg", "in.csv/plan.svg", status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_only_an_earlier_plan_is_replaced(plan, ingot, tmp_path):
    plan(HEADER + "=1+1,0,1,8\n", "--svg", "plan.svg")
    ingot.call("plan", "out.csv", "-o", "out.csv", "--svg", "plan.svg", cwd=tmp_path)
    earlier = (tmp_path / "out.csv").read_text()
    assert earlier.splitlines()[1] == "'=1+1,0,1,8,0"
    (tmp_path / "mine.svg").write_text("<svg />")
    assert "mine.svg" in plan(SIMPLE, "--svg", "mine.svg", status=1).stderr
    ingot.call("plan", "in.csv", "-o", "in.csv", status=1, cwd=tmp_path)
    assert [(tmp_path / name).read_text() for name in ("out.csv", "mine.svg", "in.csv")] == [earlier, "<svg />", SIMPLE]


def test_writes_through_links_and_into_pipes(plan, tmp_path):
    (tmp_path / "real.csv").touch()
    (tmp_path / "out.csv").symlink_to("real.csv")
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        plan(SIMPLE, "--svg", "pipe")
        assert pipe.read().endswith("</svg>\n")
    assert height_of(tmp_path / "real.csv") == 1536


def test_standard_output_may_be_a_file(ingot, tmp_path):
    (tmp_path / "in.csv").write_text(SIMPLE)
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as output:
        subprocess.run([ingot.binary, "plan", tmp_path / "in.csv", "-o", "/dev/stdout"], stdout=output, check=True)
    assert log.read_text().startswith("earlier\nid,lower,upper,size,offset\n")
    assert "lower bound" in log.read_text()
