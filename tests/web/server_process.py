"""A `faircut serve` process on loopback, and an HTTP client for it."""

import http.client
import json
import subprocess
import sys
import time
from typing import NamedTuple
from urllib.parse import quote, urlsplit

# The first run compiles the kernels, while other tests occupy the cores.
TIMEOUT_SECONDS = 200
ROSTER = "name,gender\nAnn,F\nBo,M\nCy,F\nDi,M\n"


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def decode_json(self):
        return json.loads(self.body)


class ServerProcess:
    def __init__(self, data_directory):
        self.data_directory = data_directory
        self.start()

    def start(self):
        command = [sys.executable, "-m", "faircut", "serve", "--no-browser"]
        command += ["--data-directory", self.data_directory]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, umask=0)
        self.url = self.process.stdout.readline().strip()
        self.address = urlsplit(self.url)

    def stop(self):
        self.process.terminate()
        self.process.communicate()

    def send_request(self, method, path, body=None, headers=None):
        """``path`` is relative to the page's URL, unless it starts with a slash."""
        connection = http.client.HTTPConnection(self.address.netloc, timeout=TIMEOUT_SECONDS)
        path = path if path.startswith("/") else self.address.path + path
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method, path, content, headers or {})
        response = connection.getresponse()
        reply = Reply(response.status, response.headers, response.read())
        connection.close()
        return reply

    def request_json(self, method, path, body=None):
        reply = self.send_request(method, f"api/{path}", body)
        assert reply.status == 200, reply.body
        return reply.decode_json()

    def create_project(self, files=None, sample=""):
        """Return the API path of a new project. ``files`` maps names to text or bytes."""
        path = "projects/" + self.request_json("POST", f"projects?sample={sample}")["id"]
        for name, content in (files or {}).items():
            self.upload_file(path, name, content)
        return path

    def upload_file(self, path, name, content):
        content = content.encode() if isinstance(content, str) else content
        return self.request_json("POST", f"{path}/files?name={quote(name, safe='')}", content)

    def edit_settings(self, path, section, **changes):
        project = self.request_json("GET", path)
        project["settings"][section].update(changes)
        self.request_json("PUT", path, project)

    def run_job(self, path, **job):
        status = self.request_json("POST", f"{path}/job", {"type": "run", **job})
        while status["state"] == "running":
            time.sleep(0.05)
            status = self.request_json("GET", f"{path}/job")
        assert status["state"] == "finished", status

    def get_page_url(self, path, step):
        return f"{self.url}#/{path.removeprefix('projects/')}/{step}"
