import errno

import pytest

from geonet.atomic import replacing


def test_overlapping_writes_in_one_folder_keep_their_own_contents(tmp_path):
    with replacing(tmp_path / "a") as first, replacing(tmp_path / "b") as second:
        first.write(b"first")
        second.write(b"second")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "a": "first",
        "b": "second",
    }


def test_a_new_file_has_the_usual_permissions_and_an_old_one_keeps_its_own(tmp_path):
    (tmp_path / "usual").touch()
    (tmp_path / "old").touch(0o640)
    for name in ("new", "old"):
        with replacing(tmp_path / name):
            pass
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert (modes["new"], modes["old"]) == (modes["usual"], 0o640)


def test_a_read_only_file_is_not_replaced(tmp_path):
    path = tmp_path / "kept"
    path.write_text("precious")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"), replacing(path):
        pass
    assert path.read_text() == "precious"


def test_a_full_disk_is_named_with_the_file_and_leaves_no_draft(tmp_path):
    with pytest.raises(OSError, match=r"disk is full.*out"), replacing(tmp_path / "out"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert not list(tmp_path.iterdir())
