"""Inputs from .npz archives and raw files."""

import io
import json
import struct
import zipfile

import numpy as np
import pytest
from small_models import model_from_text

A, B = np.arange(12, dtype=np.float32).reshape(2, 2, 3) ** 2
SUBTRACT = "(float[2, 3] left, float[2, 3] right) => (float[2, 3] y) { y = Sub(left, right) }"


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def zipped(method=zipfile.ZIP_DEFLATED, **members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.comment = b"a comment"
        for name, contents in members.items():
            archive.writestr(f"{name}.npy", contents)
    return file.getvalue()


def patched(archive, offset, value):
    """Sets 4 bytes of the first member's entry in the directory."""
    at = archive.index(b"PK\1\2") + offset
    return archive[:at] + struct.pack("<I", value) + archive[at + 4 :]


@pytest.fixture
def run(ingot, tmp_path):
    """A file is its contents, or an input's name and those. No file's name tells its format."""
    subtract = ingot.file(model_from_text(SUBTRACT))

    def call(*files, flags=(), status=0, command="run", model=subtract):
        arguments = []
        for i, file in enumerate(files):
            name, contents = (f"{file[0]}=", file[1]) if isinstance(file, tuple) else ("", file)
            (tmp_path / f"file{i}").write_bytes(contents)
            arguments += ["-i", f"{name}file{i}"]
        return ingot.call(command, model, "--json", *arguments, *flags, status=status, cwd=tmp_path)

    return call


def result_of(done):
    (output,) = json.loads(done.stdout)["outputs"]
    return np.reshape(output["values"], output["shape"])


NPY_A, NPY_B = saved(np.save, A), saved(np.save, B)
BOTH = zipped(left=NPY_A, right=NPY_B)
GOOD = {
    "stored, by name": [saved(np.savez, right=B, left=A)],
    "deflated, with other members": [saved(np.savez_compressed, right=B, labels=np.array(["cat"]), left=A)],
    "in order": [saved(np.savez, A, B)],
    "by name and in order": [saved(np.savez, B, left=A)],
    "another writer's": [BOTH],
    "another type and layout": [saved(np.savez, left=np.asfortranarray(A, ">f8"), right=B.astype(np.uint8))],
    "an archive and a file": [NPY_B, saved(np.savez, left=A)],
    "a file overrides a member": [saved(np.savez, left=A, right=A), ("right", NPY_B)],
    "the named or only member": [("right", BOTH), ("left", saved(np.savez, anything=A))],
    "raw": [A.tobytes(), B.tobytes()],
}


@pytest.mark.parametrize("case", GOOD)
def test_inputs_reach_their_places(run, case):
    done = run(*GOOD[case])
    np.testing.assert_array_equal(result_of(done), A - B)
    assert done.stderr == ""


def test_members_of_other_names_go_in_order_with_a_note(run):
    done = run(saved(np.savez, p=A, q=B, answer=A - B))
    np.testing.assert_array_equal(result_of(done), A - B)
    assert "member 'q' is taken as the input 'right'" in done.stderr


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_may_have_the_records_of_a_huge_one(run, monkeypatch, save):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    archive = saved(save, right=B, left=A)
    assert b"PK\6\6" in archive
    np.testing.assert_array_equal(result_of(run(archive)), A - B)


def test_a_file_has_one_tensor_for_all_steps_or_one_for_each(run):
    frames = np.stack([A, 2 * A, 3 * A])
    for files in ([frames.tobytes(), B.tobytes()], [saved(np.savez, left=frames, right=B)]):
        np.testing.assert_array_equal(result_of(run(*files, flags=["--steps", 3])), frames - B)
        assert "--steps 3 would run each in turn" in run(*files, status=1).stderr


def test_profile_and_verify_take_the_same_files(run):
    assert json.loads(run(BOTH, command="verify").stdout)["agrees"]
    for command in ("profile", "verify"):
        assert "has 3 bytes" in run(("right", b"abc"), BOTH, command=command, status=1).stderr


STORED = zipped(zipfile.ZIP_STORED, left=NPY_A, right=NPY_B)
BAD = {
    "'right', float32[2, 3], needs an --input": (2, [NPY_A]),
    "no member 'right' (did you mean 'rigth'?)": (2, [saved(np.savez, left=A, rigth=B)]),
    "no input left for file0, member 'arr_2'": (2, [saved(np.savez, A, B, B)]),
    "'left' is given twice": (2, [("left", NPY_A), ("left", NPY_A)]),
    "file0 has no member 'left'; it has 'p', 'q'": (1, [("left", saved(np.savez, p=A, q=B)), NPY_B]),
    "member 'right': it holds float32[3, 2]": (1, [saved(np.savez, left=A, right=B.T)]),
    "member 'left': this is not a .npy file": (1, [zipped(left=b"text", right=NPY_B)]),
    "element type '|O' is not supported": (1, [saved(np.savez, left=np.array([None]), right=B)]),
    "archive is empty": (1, [saved(np.savez)]),
    "zip method 12": (1, [zipped(zipfile.ZIP_BZIP2, left=NPY_A, right=NPY_B)]),
    "encrypted": (1, [patched(STORED, 8, 1)]),
    "would unpack to 4000000000 bytes": (1, [patched(BOTH, 24, 4_000_000_000)]),
    "has 23 bytes where the input 'left', float32[2, 3], has 24": (1, [A.tobytes()[:-1], NPY_B]),
}


@pytest.mark.parametrize("message", BAD)
def test_a_wrong_file_is_refused(run, message):
    status, files = BAD[message]
    done = run(*files, status=status)
    assert message in done.stderr
    assert done.stdout == ""


def test_a_damaged_archive_is_refused(run):
    checksum, packed_size, size, offset = 16, 20, 24, 42
    changes = [(checksum, 1), (packed_size, 9), (size, 9), (size, 999), (size, 1 << 24)]
    changes += [(size, 0xFFFFFFFF), (offset, 1), (offset, 1 << 30)]
    for whole in (BOTH, STORED):
        for archive in [whole[:4], whole[:200], whole[:-20], *(patched(whole, *change) for change in changes)]:
            assert "damaged or cut short" in run(archive, status=1).stderr


def test_raw_bools_are_0_or_1(run, ingot):
    model = ingot.file(model_from_text("(bool[2] x) => (bool[2] y) { y = Not(x) }"))
    assert result_of(run(b"\1\0", model=model)).tolist() == [False, True]
    assert "must be 0 or 1" in run(b"\2\0", model=model, status=1).stderr


RUNNING_TOTAL = "(float[n] x) => (float[n] y) <int64 axis = {0}> { y = CumSum(x, axis) }"


@pytest.mark.parametrize("block", ["2", "1..4"])
def test_profile_and_verify_take_a_whole_signal(run, ingot, block):
    model = ingot.file(model_from_text("(int64[n] x) => (float[n] y) <float[2] t = {5, 6}> { y = Gather(t, x) }"))
    given = {"model": model, "flags": ["--stream", f"x:0={block}"]}
    good, bad = (saved(np.save, np.array([0, 1, 1, 0, 1, last])) for last in (0, 7))
    assert json.loads(run(good, command="verify", **given).stdout)["agrees"]
    assert "the index 7 is outside" in run(bad, command="verify", status=1, **given).stderr
    assert json.loads(run(bad, command="profile", **given).stdout)["layers"]


def test_the_axes_that_json_names_are_those_of_its_shape(run, ingot):
    model = ingot.file(model_from_text(RUNNING_TOTAL))
    done = run(saved(np.save, A), model=model, flags=["--stream", "x:0=1..4", "--steps", 2])
    (y,) = json.loads(done.stdout)["outputs"]
    assert (y["shape"], y["stream_axis"], y["varying"][0]["axis"]) == ([2, 3], 1, 1)


def test_a_note_gives_the_length_that_a_raw_file_is_taken_to_have(run, ingot):
    model = ingot.file(model_from_text(RUNNING_TOTAL))
    done = run(b"1.0,2.0\n", model=model, flags=["--stream", "x:0=1"])
    assert "file0 is not a .npy or .npz file, so its bytes are taken as float32[2]" in done.stderr
    done = run(A.tobytes(), model=model, flags=["--dim", "n=1..8", "--steps", 2])
    assert "taken as float32[3] for each step" in done.stderr
    np.testing.assert_array_equal(result_of(done), A.cumsum(1))
