"""The safety rules of the server, tested over HTTP. Those of the page are in test_page.py."""

import io
import json
import os
import socket
import zipfile

import psutil
import pytest
from web.server_process import ROSTER

from faircut.service.project.document import MAX_UPLOAD_BYTES
from faircut.web.security import Credentials

pytestmark = pytest.mark.xdist_group("web")

DIGEST = "0" * 16


def create_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_listens_on_loopback_only(server):
    connections = psutil.Process(server.process.pid).net_connections()
    addresses = [each.laddr for each in connections if each.status == psutil.CONN_LISTEN]
    assert addresses == [("127.0.0.1", server.address.port)]


@pytest.mark.parametrize("path", ["/", "/api/projects", "/scripts/main.js", "/wrong/", "/%C3%A9/"])
def test_rejects_request_without_token(server, path):
    reply = server.send_request("GET", path)
    assert reply.status == 401
    assert server.address.path.strip("/").encode() not in reply.body


def test_tokens_are_random_and_launch_token_is_single_use():
    first, second = Credentials(8000), Credentials(8000)
    assert len(first.access_token) >= 32
    assert first.access_token != second.access_token
    launch_token = first.launch_url.rpartition("/")[2]
    assert not first.is_access_token(launch_token)
    assert [first.consume_launch_token(launch_token) for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("name", "value", "expected_status"),
    [
        ("Host", "localhost:{port}", 200),
        ("Host", "example.invalid:{port}", 403),
        ("Host", "127.0.0.1", 403),
        ("Origin", "http://127.0.0.1:{port}", 200),
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "https://example.invalid", 403),
        ("Origin", "null", 403),
    ],
)
def test_checks_host_and_origin(server, name, value, expected_status):
    headers = {name: value.format(port=server.address.port)}
    assert server.send_request("GET", "api/projects", headers=headers).status == expected_status


@pytest.mark.parametrize("path", ["", "api/projects", "missing", "/"])
def test_sends_strict_content_security_policy(server, path):
    headers = server.send_request("GET", path).headers
    policy = dict(each.split(" ", 1) for each in headers["Content-Security-Policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
    assert policy["script-src"] == policy["style-src"] == policy["connect-src"] == "'self'"
    assert headers["Cache-Control"] == "no-store"
    assert "Access-Control-Allow-Origin" not in headers


@pytest.mark.parametrize(
    ("header", "expected_status"),
    [(f"Content-Length: {MAX_UPLOAD_BYTES + 1}", b"413"), ("Transfer-Encoding: chunked", b"411")],
)
def test_refuses_oversized_upload_before_its_body(server, header, expected_status):
    address, path = server.address, server.create_project()
    request = f"POST {address.path}api/{path}/files HTTP/1.1\r\nHost: {address.netloc}\r\n{header}"
    with socket.create_connection((address.hostname, address.port), timeout=30) as connection:
        connection.sendall(f"{request}\r\n\r\n".encode())
        assert connection.recv(1024).split()[1] == expected_status


@pytest.mark.parametrize("path", ["../server.py", "%2e%2e/server.py", "api/projects/%2e%2e"])
def test_serves_no_file_outside_static_directory(server, path):
    assert server.send_request("GET", path).status == 404


@pytest.mark.parametrize("template", ["{path}", "../../../../{name}", "..\\..\\{name}"])
def test_stores_upload_inside_project_whatever_its_name(server, tmp_path, template):
    path = server.create_project()
    name = template.format(path=tmp_path / "outside.csv", name="outside.csv")
    server.upload_file(path, name, ROSTER)
    assert len(list((server.data_directory / path).glob("files/*/outside.csv"))) == 1
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "table",
    [
        {"file": {"digest": DIGEST, "name": "{path}"}},
        {"file": {"digest": DIGEST, "name": "../../project.json"}},
        {"file": {"digest": "{path}", "name": "a.csv"}},
        {"file": {"digest": DIGEST, "name": "a.xlsx"}, "sheet": "/../../../project.json"},
    ],
)
def test_rejects_path_in_project_document(server, tmp_path, table):
    path = server.create_project()
    project = server.request_json("GET", path)
    project["settings"]["tables"] = [table]
    body = json.dumps(project).replace("{path}", (tmp_path / "private.csv").as_posix())
    assert server.send_request("PUT", f"api/{path}", body.encode()).status == 422
    assert server.request_json("GET", path)["settings"]["tables"] == []


@pytest.mark.parametrize("member", ["../outside", f"files/{DIGEST}/../../../outside", "other"])
def test_rejects_project_file_with_foreign_member(server, member):
    before = set(server.data_directory.glob("*/*"))
    archive = create_zip({"project.json": '{"format_version": 1}', member: "text"})
    assert server.send_request("POST", "api/archives", archive).status == 422
    assert set(server.data_directory.glob("*/*")) == before


def test_rejects_project_file_that_extracts_past_limit(server):
    archive = bytearray(create_zip({"project.json": '{"format_version": 1}'}))
    size_offset = archive.index(b"PK\x01\x02") + 24
    archive[size_offset : size_offset + 4] = (2**31).to_bytes(4, "little")
    reply = server.send_request("POST", "api/archives", bytes(archive))
    assert "exceeds the limit" in reply.decode_json()["message"]


@pytest.mark.skipif(os.name != "posix", reason="requires POSIX permissions")
def test_stored_work_is_private_and_can_be_deleted(server):
    path = server.create_project({"roster.csv": ROSTER})
    server.run_job(path)
    directory = server.data_directory / path
    stored = [directory.parent, directory, *directory.rglob("*")]
    assert {"project.json", "roster.csv", "result.json"} <= {each.name for each in stored}
    assert [each for each in stored if each.stat().st_mode & 0o077] == []
    server.request_json("DELETE", path)
    assert not directory.exists()
    assert server.send_request("GET", f"api/{path}").status == 404
