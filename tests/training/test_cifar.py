import hashlib
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from geonet.data import cifar
from geonet.data.catalogue import open_source
from geonet.data.cifar import find_cifar, read_cifar


def batch(*cells):
    """Records of images with one lit pixel each, of red 100, green 50 and blue 200."""
    colours = np.zeros((len(cells), 3, 1024), np.uint8)
    colours[np.arange(len(cells)), :, cells] = (100, 50, 200)
    return b"".join(b"\x07" + image.tobytes() for image in colours)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "unpacked" / "cifar-10-batches-bin"
    folder.mkdir(parents=True)
    (folder / "data_batch_1.bin").write_bytes(batch(*range(10)))
    (folder / "data_batch_3.bin").write_bytes(batch(*range(10, 20)))
    (folder / "test_batch.bin").write_bytes(batch(100, 101, 102))
    return folder


@pytest.fixture
def requests(folder, tmp_path, monkeypatch):
    """Serve ``folder`` as the archive on the loopback interface; yield the requests so far."""
    archive = tmp_path / "cifar.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(folder, folder.name)
    seen = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *args):
            seen.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(cifar, "URL", f"http://127.0.0.1:{server.server_port}/{archive.name}")
        checksum = hashlib.md5(archive.read_bytes()).hexdigest()
        monkeypatch.setattr(cifar, "CHECKSUM", f"md5:{checksum}")
        yield seen
        server.shutdown()


def test_images_are_the_luma_of_three_planes_in_row_order(folder):
    images = read_cifar(folder, "test", 2)
    expected = np.zeros((2, 32, 32))
    expected[0, 3, 4] = expected[1, 3, 5] = 0.299 * 100 + 0.587 * 50 + 0.114 * 200
    np.testing.assert_allclose(images, expected, rtol=1e-6)


def test_training_reads_the_batches_present_and_never_the_test_batch(folder):
    source = open_source("cifar", str(folder))
    ends = np.concatenate([source.batch(split, 0, 0, 200)[0] for split in ("train", "validation")])
    assert set(ends.reshape(-1, 1024).argmax(axis=1)) == set(range(20))


def test_the_folder_or_its_parent_may_come_from_the_environment(folder, monkeypatch):
    assert find_cifar() is None
    monkeypatch.setenv("GEONET_CIFAR", str(folder.parent))
    assert find_cifar() == find_cifar(folder) == folder


def test_missing_data_says_how_to_add_it(tmp_path):
    for option in (None, str(tmp_path), str(tmp_path / "nowhere")):
        with pytest.raises(ValueError, match="--cifar download"):
            open_source("cifar", option)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "not a whole number"),
        (batch(1, 2)[:-1], "not a whole number"),
        (b"\x63" * 3073, "labels above 9"),
        (batch(1) + bytes(3073), "all zeros"),
    ],
    ids=["empty", "cut", "foreign", "zeroed"],
)
def test_a_damaged_batch_is_named(folder, contents, message):
    (folder / "test_batch.bin").write_bytes(contents)
    with pytest.raises(ValueError, match=rf"test_batch\.bin.*{message}"):
        read_cifar(folder, "test")


def test_a_download_happens_once_and_is_used_from_then_on(folder, requests):
    cached = find_cifar("download")
    assert find_cifar() == find_cifar("download") == cached != folder
    assert len(requests) == 1
    np.testing.assert_array_equal(read_cifar(cached, "train"), read_cifar(folder, "train"))


def test_a_broken_cache_is_not_used_and_is_downloaded_again(requests):
    (find_cifar("download") / "test_batch.bin").write_bytes(b"cut")
    assert find_cifar() is None
    assert len(read_cifar(find_cifar("download"), "test")) == 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(lambda path: path.write_bytes(b"other"), "MD5"), (lambda path: path.unlink(), "404")],
)
def test_a_failed_download_is_reported_and_not_kept(tmp_path, requests, spoil, message):
    spoil(tmp_path / "cifar.tar.gz")
    with pytest.raises(ValueError, match=f"Could not download.*{message}"):
        find_cifar("download")
    assert not list((tmp_path / "cache").iterdir())
