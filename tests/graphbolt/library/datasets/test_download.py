"""BuiltinDataset, against a server on loopback."""

import errno
import io
import multiprocessing
import os
import shutil
import signal
import stat
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import graphbolt as gb


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path != "/sets/papers.zip":
            self.send_error(404)
            return
        self.send_response(200)
        if self.server.tells_length:
            self.send_header("Content-Length", str(len(self.server.content)))
        self.end_headers()
        self.wfile.write(self.server.content[: self.server.cut_at])

    def log_message(self, *_):
        pass


def zipped(files, top="papers/"):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(top + name if isinstance(name, str) else name, data)
    return content.getvalue()


@pytest.fixture
def files(folder, files_in):
    return files_in(folder.untyped())


@pytest.fixture
def server(files, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(content=zipped(files), asked=[], cut_at=None, tells_length=True)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        monkeypatch.setenv("GRAPHBOLT_DATASETS_URL", f"http://127.0.0.1:{server.server_port}/sets/")
        yield server
        server.shutdown()


@pytest.fixture
def root(tmp_path):
    return tmp_path / "place" / "datasets"


def left_beside(root):
    return [each.name for each in root.parent.rglob("*") if each.suffix != ".lock" and each != root]


@pytest.mark.parametrize("top", ["papers/", "", "./another-name/", "papers\\"])
def test_it_downloads_once_with_progress(server, files, files_in, root, capsys, top):
    litter = {zipfile.ZipInfo("__MACOSX/._papers"): b""} if top else {}
    server.content = zipped({**files, **litter, ".graphbolt/narrow-0.graph": b""}, top)
    gb.BuiltinDataset("papers", root)
    assert files_in(root / "papers") == files
    printed = capsys.readouterr()
    assert printed.out == ""
    assert [line.split(":")[0] for line in printed.err.splitlines() if "(100%)" in line] == [
        "Downloading papers.zip",
        "Unpacking papers.zip",
    ]
    assert gb.BuiltinDataset("papers", root=str(root)).load().graph.num_edges == 200
    assert (server.asked, capsys.readouterr().err) == (["/sets/papers.zip"], "")


def test_a_folder_can_be_the_mirror(files, root, tmp_path, monkeypatch):
    (tmp_path / "papers.zip").write_bytes(zipped(files))
    monkeypatch.setenv("GRAPHBOLT_DATASETS_URL", tmp_path.as_uri())
    assert gb.BuiltinDataset("papers", root).load().dataset_name == "papers"


def test_an_unknown_name_says_what_to_do(server, root):
    with pytest.raises(OSError, match=r"/sets/cora\.zip: HTTP Error 404.*GRAPHBOLT_DATASETS_URL"):
        gb.BuiltinDataset("cora", root)
    for name in ("../up", "a?b", "a b"):
        with pytest.raises(ValueError, match="is not a name to download"):
            gb.BuiltinDataset(name, root)
    assert (server.asked, left_beside(root)) == (["/sets/cora.zip"], [])


def test_a_password_is_refused_and_not_shown(root, monkeypatch):
    monkeypatch.setenv("GRAPHBOLT_DATASETS_URL", "http://me:secret@127.0.0.1:9/sets")
    with pytest.raises(ValueError, match="cannot hold a password") as caught:
        gb.BuiltinDataset("cora", root)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("tells_length", "message"), [(True, "cut off after 500 of"), (False, "not a sound zip")]
)
def test_a_cut_download_leaves_nothing_and_can_be_repeated(server, root, tells_length, message):
    server.cut_at, server.tells_length = 500, tells_length
    with pytest.raises((OSError, ValueError), match=message):
        gb.BuiltinDataset("papers", root)
    assert left_beside(root) == []
    server.cut_at = None
    assert gb.BuiltinDataset("papers", root).load().graph.num_edges == 200


def with_path(files, path, source="metadata.yaml"):
    return zipped({**files, source: files["metadata.yaml"].replace(b"data/feat.npy", path)})


BAD_ZIPS = {
    "a web page": (lambda _: b"<html>Sign in</html>", "not a sound zip"),
    "damaged": (lambda f: zipped(f)[:100] + b"????" + zipped(f)[104:], "not a sound zip"),
    "no dataset": (lambda _: zipped({"README": b""}), "has no metadata.yaml"),
    "up": (lambda f: zipped({**f, "../../../out": b""}), "would be outside"),
    "up on Windows": (lambda f: zipped({**f, "..\\..\\out": b""}), "would be outside"),
    "absolute": (lambda f: zipped({**f, zipfile.ZipInfo("/dev/null"): b""}), "would be outside"),
    "reads above": (lambda f: with_path(f, b"../x.npy"), r"feature_data\[0\]: ../x.npy is outside"),
    "reads absolute": (lambda f: with_path(f, b"/x.npy"), "/x.npy is outside"),
    "preprocessed": (lambda f: with_path(f, b"/x", "preprocessed/metadata.yaml"), "/x is outside"),
}


@pytest.mark.parametrize("kind", BAD_ZIPS)
def test_a_bad_zip_leaves_nothing(server, files, root, kind):
    make, message = BAD_ZIPS[kind]
    server.content = make(files)
    with pytest.raises(ValueError, match=rf"cannot use http://.*{message}"):
        gb.BuiltinDataset("papers", root)
    assert left_beside(root) == []


def test_a_link_in_a_zip_becomes_a_plain_file(server, files, root):
    link = zipfile.ZipInfo("papers/link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    server.content = zipped({**files, link: b".."})
    gb.BuiltinDataset("papers", root)
    assert (root / "papers/link").read_text() == ".."


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_an_interrupted_unpacking_leaves_nothing(server, root, monkeypatch, error):
    def interrupt(_):
        raise error

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(type(error)):
        gb.BuiltinDataset("papers", root)
    assert left_beside(root) == []


def test_what_cannot_fit_is_refused_before_it_is_unpacked(server, files, root, monkeypatch):
    server.content = zipped({**files, "zeros": bytes(3_000_000)})
    disk = shutil.disk_usage(".")._replace(free=1_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    with pytest.raises(OSError, match="it needs 3 MB, and the disk has 1 MB free"):
        gb.BuiltinDataset("papers", root)
    assert left_beside(root) == []


def test_after_a_killed_download_one_of_several_processes_repeats_it(server, root):
    def killed():
        os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
        gb.BuiltinDataset("papers", root)

    def loads():
        assert gb.BuiltinDataset("papers", root).load().graph.num_edges == 200

    def exit_codes(*works):
        children = [multiprocessing.get_context("fork").Process(target=work) for work in works]
        for child in children:
            child.start()
        return [child.join() or child.exitcode for child in children]

    assert exit_codes(killed) == [-signal.SIGKILL]
    assert not (root / "papers").exists()
    assert exit_codes(loads, loads, loads) == [0, 0, 0]
    assert len(server.asked) == 2
    assert sorted(each.name for each in root.iterdir()) == [".papers.lock", "papers"]
