"""Projects, jobs and workers, tested over HTTP."""

import csv
import io
import json
import shlex
import zipfile

import psutil
import pytest
from typer.testing import CliRunner
from web.server_process import ROSTER

from faircut.cli import app

pytestmark = pytest.mark.xdist_group("web")


def download_file(server, path, kind):
    reply = server.send_request("GET", f"api/{path}/downloads/{kind}")
    assert reply.status == 200, reply.body
    return reply.body


def download_labels(server, path):
    rows = csv.DictReader(io.StringIO(download_file(server, path, "labels").decode()))
    return {row["id"]: row["cluster"] for row in rows}


def assert_command_gives_same_labels(server, path, directory):
    zipfile.ZipFile(io.BytesIO(download_file(server, path, "inputs"))).extractall(directory)
    arguments = shlex.split(server.request_json("GET", f"{path}/command"))[1:]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 0, result.output
    assert (directory / arguments[-1]).read_bytes() == download_file(server, path, "labels")


@pytest.mark.parametrize(("sample", "objective"), [("table", "inertia"), ("network", "auto")])
def test_command_repeats_run(server, tmp_path, monkeypatch, sample, objective):
    monkeypatch.chdir(tmp_path)
    path = server.create_project(sample=sample)
    server.edit_settings(path, "method", seed=3, objective=objective, compare=False)
    server.run_job(path)
    assert_command_gives_same_labels(server, path, tmp_path)


def test_command_repeats_run_with_edited_pairs_locks_and_moves(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = server.create_project(sample="placement")
    server.edit_settings(path, "method", preset="fast", compare=False)
    server.run_job(path)
    roster, before = server.request_json("GET", f"{path}/roster"), download_labels(server, path)
    first, second, third = [id for id in roster["ids"][50:] if before[id] == "7B"][:3]
    released_id = next(iter(roster["pins"]))
    project = server.request_json("GET", path)
    project["locks"] = {third: "7C", released_id: None}
    project["settings"]["rules"]["apart"] = {
        "added": [[first, second]],
        "removed": roster["apart"][:1],
    }
    server.request_json("PUT", path, project)
    server.run_job(path, replan=True)

    after = download_labels(server, path)
    assert after[first] != after[second]
    assert after[third] == "7C"
    assert sum(after[id] != before[id] for id in before) < 20
    rules = {check["rule"] for check in server.request_json("GET", f"{path}/review")["checks"]}
    assert {"5 pairs kept apart", "2 pins kept"} <= rules
    assert_command_gives_same_labels(server, path, tmp_path)


def test_new_version_of_file_keeps_roles_and_earlier_result(server):
    path = server.create_project({"roster.csv": ROSTER})
    server.run_job(path)
    before = download_labels(server, path)
    project = server.upload_file(path, "roster (2).csv", ROSTER + "Ed,M\nFlo,F\n")
    assert [table["file"]["name"] for table in project["settings"]["tables"]] == ["roster (2).csv"]
    assert server.request_json("GET", f"{path}/review")["is_stale"]
    assert download_labels(server, path) == before
    server.run_job(path, replan=True)
    after = download_labels(server, path)
    assert len(after) == 6
    assert before.items() <= after.items()


def test_project_file_round_trips(server):
    path = server.create_project({"roster.csv": ROSTER})
    server.run_job(path)
    project = server.request_json("GET", path)
    server.request_json("PUT", path, project | {"moves": {0: 1, 1: 1, 2: 1}})
    archive = download_file(server, path, "project")
    copy = "projects/" + server.request_json("POST", "archives", archive)["id"]
    assert server.request_json("GET", copy) == server.request_json("GET", path)
    assert download_labels(server, copy) == download_labels(server, path)
    assert [download_labels(server, copy)[id] for id in ("Ann", "Bo", "Cy")] == ["1"] * 3


def test_rejects_corrupt_or_newer_project_file(server):
    archive = download_file(server, server.create_project({"roster.csv": ROSTER}), "project")
    newer = io.BytesIO()
    with zipfile.ZipFile(newer, "w") as file:
        file.writestr("project.json", json.dumps({"format_version": 2, "new_field": 1}))
    for content, expected in [(archive[:-30], "corrupt"), (newer.getvalue(), "format version 2")]:
        assert (
            expected
            in server.send_request("POST", "api/archives", content).decode_json()["message"]
        )


def test_rejects_save_from_outdated_tab(server):
    path = server.create_project()
    project = server.request_json("GET", path)
    server.request_json("PUT", path, project | {"name": "First"})
    assert server.send_request("PUT", f"api/{path}", project | {"name": "Second"}).status == 409
    assert server.request_json("GET", path)["name"] == "First"


def test_error_names_file_without_its_stored_path(server):
    path = server.create_project({"roster.csv": ROSTER + "Ann,M\n"})
    failure = server.send_request("GET", f"api/{path}/roster").decode_json()
    assert "roster.csv" in failure["message"]
    assert str(server.data_directory) not in failure["message"]
    assert failure["table_index"] == 0


def test_cancel_replaces_unresponsive_worker(server):
    path = server.create_project({"roster.csv": ROSTER})
    children = psutil.Process(server.process.pid).children()
    for child in children:
        child.suspend()  # simulates native code that never checks for cancellation
    try:
        server.request_json("POST", f"{path}/job", {"type": "run"})
        assert server.request_json("DELETE", f"{path}/job")["state"] == "cancelled"
    finally:
        for child in filter(psutil.Process.is_running, children):
            child.resume()
    assert sum(not child.is_running() for child in children) == 1
    assert server.request_json("GET", path)["result_id"] is None
    server.run_job(path)
    assert len(download_labels(server, path)) == 4
