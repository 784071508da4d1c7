import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from huggingface_hub import ModelCard, constants

from dl2g_plugin import DL2GPipeline
from dl2g_plugin.cli.dl2g import main
from dl2g_plugin.errors import InputError
from dl2g_plugin.zoo.catalogue import CATALOGUE, WEIGHTS, Entry, markdown_table
from dl2g_plugin.zoo.files import sha256

COMMIT = "a" * 40
DEM_FILE = "dem/diffusion_pytorch_model.safetensors"


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Hub(BaseHTTPRequestHandler):
    """Serves `server.files` as every repository."""

    def do_GET(self):
        files, path = self.server.files, self.path.partition("?")[0]
        self.server.requests.append(path)
        name = path.partition("/resolve/")[2].partition("/")[2]
        if name:
            body = files[name]
        elif "/tree/" in path:
            listing = [
                {"type": "file", "path": key, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                for key, data in files.items()
            ]
            body = json.dumps(listing).encode()
        else:
            body = json.dumps(
                {"id": "lab/tiny", "sha": COMMIT, "siblings": [{"rfilename": key} for key in files]}
            ).encode()
        self.send_response(200)
        for key, value in {
            "Content-Length": len(body),
            "ETag": hashlib.sha1(body).hexdigest(),
            "X-Repo-Commit": COMMIT,
        }.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(b"" if name == self.server.broken else body)

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(tiny_pipe, tmp_path, monkeypatch):
    tiny_pipe.save_pretrained(tmp_path / "published")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files, server.requests, server.broken = files_of(tmp_path / "published"), [], None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT)  # Whatever the shell says.
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # Between retries.
    hashes = {name: sha256(tmp_path / "published" / name) for name in server.files}
    monkeypatch.setitem(CATALOGUE, "tiny", Entry("tiny", "Tests", "MIT", 1, hashes, "lab/tiny", COMMIT))
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("name", ["dl2g-small", "fgrnet-small"])
def test_the_catalogue_describes_the_bundled_files_and_the_page(name, capsys):
    assert {entry.name for entry in CATALOGUE.values() if not entry.repository} == {p.name for p in WEIGHTS.iterdir()}
    files, entry = files_of(WEIGHTS / name), CATALOGUE[name]
    assert entry.files == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    assert entry.size == sum(map(len, files.values()))
    assert markdown_table() in (Path(__file__).parents[2] / "model_zoo.md").read_text("utf-8")
    assert main(["zoo", "list"]) == 0
    listing = capsys.readouterr().out
    assert all(text in listing for text in (entry.licence, *entry.files.values(), " MB"))


def test_a_bundled_model_is_copied(tmp_path):
    assert main(["zoo", "download", "dl2g-small", "-o", str(tmp_path / "copy")]) == 0
    assert files_of(tmp_path / "copy") == files_of(WEIGHTS / "dl2g-small")
    assert main(["zoo", "download", "dl2g-small", "-o", str(tmp_path / "copy")]) == 1
    assert main(["zoo", "download", "dl2g-large", "-o", str(tmp_path / "other")]) == 1


def test_a_hub_entry_comes_from_its_pinned_revision_and_then_loads_offline(hub, tmp_path, tiny_pipe):
    assert main(["zoo", "download", "tiny", "-o", str(tmp_path / "out")]) == 0
    assert files_of(tmp_path / "out") == hub.files
    assert all(f"/resolve/{COMMIT}/" in path for path in hub.requests if "/api/" not in path)
    hub.requests.clear()
    assert torch.equal(DL2GPipeline.from_pretrained("tiny").dem.head.weight, tiny_pipe.dem.head.weight)
    assert hub.requests == []


@pytest.mark.parametrize("fault", ["altered", "interrupted"])
def test_a_bad_download_leaves_nothing_and_the_next_one_works(hub, tmp_path, fault, capsys):
    whole = hub.files[DEM_FILE]
    if fault == "altered":
        hub.files[DEM_FILE] = whole[:-1] + bytes([whole[-1] ^ 1])
    else:
        hub.broken = DEM_FILE
    command = ["zoo", "download", "tiny", "-o", str(tmp_path / "models" / "out")]
    assert main(command) == 1
    assert DEM_FILE in capsys.readouterr().err.splitlines()[-1]
    assert not list((tmp_path / "models").iterdir())
    with pytest.raises(InputError):
        DL2GPipeline.from_pretrained("tiny", local_files_only=True)
    hub.files[DEM_FILE], hub.broken = whole, None
    assert main(command) == 0


def test_any_hub_id_loads_without_its_code_or_pickles(hub, tiny_pipe):
    hub.files |= {"pipeline.py": b"raise SystemExit", "dem/diffusion_pytorch_model.bin": b"pickle"}
    assert torch.equal(DL2GPipeline.from_pretrained("lab/tiny").gcr.head.weight, tiny_pipe.gcr.head.weight)
    assert not any(path.endswith((".py", ".bin")) for path in hub.requests)
    assert DL2GPipeline.from_pretrained("lab/tiny", local_files_only=True).gcr is not None


def test_an_index_cannot_name_other_code(tiny_pipe, tmp_path):
    tiny_pipe.save_pretrained(tmp_path)
    index = tmp_path / "model_index.json"
    index.write_text(index.read_text().replace("dl2g_plugin.archs.gcr", "their_module"))
    with pytest.raises(InputError, match="their_module"):
        DL2GPipeline.from_pretrained(tmp_path)


def test_an_export_is_published_with_its_card(tmp_path):
    assert main(["export", "--dem", "dl2g-small", "--license", "cc-by-nc-4.0", "-o", str(tmp_path / "mine")]) == 0
    card, uploaded = ModelCard.load(tmp_path / "mine" / "README.md"), {}
    assert (card.data.license, "| DEM |" in card.text, "| GCR |" in card.text) == ("cc-by-nc-4.0", True, False)
    with patch("dl2g_plugin.pipelines.loading.HfApi", autospec=True) as api:
        api.return_value.upload_folder.side_effect = lambda folder_path, **_: uploaded.update(
            files_of(Path(folder_path))
        )
        DL2GPipeline.from_pretrained(tmp_path / "mine").push_to_hub("lab/mine")
    assert uploaded.keys() == files_of(tmp_path / "mine").keys()
    assert uploaded["README.md"] == (tmp_path / "mine" / "README.md").read_bytes()
    assert not any(str(tmp_path).encode() in data for data in uploaded.values())
