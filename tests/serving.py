"""The service as a process of its own, on a free port of loopback."""

import http.client
import json
import re
import subprocess
import sys
import time

from releases import meddra

TERMS = {
    "1001": ("Headache", 1, {"2001": "Head pain", "2002": "!Old head", "2003": "Throbbing head"}),
    "1002": ("Rash", 2, {}),
    "1003": ("Nausea", 3, {"2004": "Queasy"}),
    "1004": ("<img src=x onerror=alert(1)>", 2, {}),
}
RELEASE = meddra("9.0", TERMS)


class Service:
    def __init__(self, *arguments, port=0):
        command = [sys.executable, "-m", "retriever", "serve", *map(str, arguments), "--port", str(port)]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        self.said = ""
        while not (found := re.search(r"Serving on http://127.0.0.1:(\d+)", self.said)):
            line = self.process.stderr.readline()
            assert line, self.said
            self.said += line
        self.port = int(found[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        if self.process.returncode is None:
            self.process.kill()
            self.said += self.process.communicate()[1]

    def call(self, path, body=None, *, status=None, headers=None, method=None):
        """A dict goes as JSON, and anything else as it is. Gives the answer, parsed if it is JSON."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        sent = {"Content-Type": "application/json"} if isinstance(body, dict) else {}
        try:
            data = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method or ("GET" if body is None else "POST"), path, data, sent | (headers or {}))
            self.last = response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        assert response.status == status if status else response.status < 300, content
        return json.loads(content) if content and response.getheader("Content-Type") == "application/json" else content

    def upload(self, data):
        """Gives the file's path in the API, once it is coded."""
        home = f"/files/{self.call('/files?name=texts.csv', data)['id']}"
        while (status := self.call(home))["done"] < status["items"]:
            time.sleep(0.01)
        return home

    def answer(self, text, **options):
        return self.call("/normalize", {"texts": [text], **options})["results"][0]

    def decide(self, text, *concepts, status=None, **more):
        chosen = [{"concept_id": concept} if isinstance(concept, str) else concept for concept in concepts]
        return self.call("/decisions", {"reviewer": "A", "text": text, "concepts": chosen, **more}, status=status)
