import http.server
import os
import shutil
import socket
import subprocess
import sys
import threading

import pytest
from samples import write_bert

from retriever import RetrieverError
from retriever.encoders import loading, resolve
from retriever.encoders.resolve import find_encoder


def test_a_child_converts_a_model_so_that_building_imports_no_torch(tmp_path, bert, terms):
    script = (
        "import sys; from retriever import Normalizer, Ontology\n"
        "built = Normalizer.build(Ontology.load(sys.argv[1]), model=sys.argv[2])\n"
        "assert built.normalize('head pains')[0].concept_name == 'Headache' and 'torch' not in sys.modules"
    )
    environment = os.environ | {"RETRIEVER_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script, terms, bert], env=environment, check=True)


def test_the_child_reports_an_unknown_model(monkeypatch, tmp_path, convert_in_child):
    class Missing(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_GET = do_HEAD

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Missing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        # The hub's client reads these on import, so only a child process obeys them.
        monkeypatch.setattr(resolve, "_convert_in_child", convert_in_child)
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        with pytest.raises(RetrieverError, match="Unknown model 'nobody/nothing'"):
            find_encoder("nobody/nothing")
        server.shutdown()


def test_no_network(monkeypatch):
    with socket.socket() as closed, monkeypatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setattr(loading.constants, "HF_HUB_OFFLINE", False)
        patch.setattr(loading, "hf_hub_url", lambda *_: f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert loading.is_local("somebody/something")
    assert loading.constants.HF_HUB_OFFLINE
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
