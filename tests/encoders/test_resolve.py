import http.server
import shutil
import socket
import threading

import pytest
from samples import write_bert

from retriever import RetrieverError
from retriever.encoders import resolve
from retriever.encoders.resolve import find_encoder


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Point the hub's client at a port on loopback."""

    def point(port):
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    return point


def test_an_unknown_model(hub):
    class Missing(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_GET = do_HEAD

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Missing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub(server.server_port)
        with pytest.raises(RetrieverError, match="Unknown model 'nobody/nothing'"):
            find_encoder("nobody/nothing")
        server.shutdown()


def test_no_network(hub):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub(closed.getsockname()[1])
        with pytest.raises(RetrieverError, match=r"cannot be reached.*pass it as --model"):
            find_encoder("somebody/something")


@pytest.mark.parametrize(("model", "message"), [("./missing", "no such folder"), (".", "not a model folder")])
def test_a_wrong_folder(tmp_path, monkeypatch, model, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RetrieverError, match=message):
        find_encoder(model)


def test_a_model_is_converted_once_and_again_when_its_files_change(tmp_path, bert, index, monkeypatch):
    def convert(request):
        raise RetrieverError("converting")

    monkeypatch.setattr(resolve, "_convert_in_child", convert)
    copy = shutil.copytree(bert, tmp_path / bert.name)
    assert find_encoder(copy).onnx.files == find_encoder(index).onnx.files
    write_bert(copy, seed=1)
    with pytest.raises(RetrieverError, match="converting"):
        find_encoder(copy)
