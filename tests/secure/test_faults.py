"""Runs over TLS on loopback that end early, and connections that must not end them."""

import socket
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from msgspec.structs import replace
from secure.consortium import Consortium

from faircut import CancelledError, FaircutError, RunContext, secure
from faircut.secure.channel import frames
from faircut.secure.channel.identity import parse_address
from faircut.secure.study import server


@pytest.fixture(autouse=True)
def shorten_grace_periods(monkeypatch):
    monkeypatch.setattr(server, "_GRACE_PERIOD_SECONDS", 0.7)
    monkeypatch.setattr(frames, "_ABORT_LINGER_SECONDS", 0.5)


@pytest.fixture
def consortium(tmp_path):
    return Consortium(tmp_path).split_graph(timeout=5.0, min_balance=None, min_size=1)


def name_outputs(consortium, names="abc"):
    return {name: {"output": consortium.directory / f"{name}.out.csv"} for name in names}


def assert_aborted(consortium, results, message):
    for name in "ab":
        assert isinstance(results[name], secure.MemberError)
        assert str(results[name]).startswith(message)
    assert not list(consortium.directory.glob("*.out.*"))


def intercept_sends(monkeypatch, on_send):
    """Call `on_send(mesh, peer, payload)` before each send. It may return another payload."""
    send = frames.Mesh.send

    def send_intercepted(mesh, peer, payload):
        replacement = on_send(mesh, peer, payload)
        send(mesh, peer, payload if replacement is None else replacement)

    monkeypatch.setattr(frames.Mesh, "send", send_intercepted)


@pytest.mark.parametrize("faulty_index", [0, 1, 2])
@pytest.mark.parametrize("fault", ["short", "oversized", "stall", "error"])
def test_every_party_names_the_faulty_one(tmp_path, monkeypatch, faulty_index, fault):
    names, injected = ["a", "b"], threading.Event()
    names.insert(faulty_index, "c")
    consortium = Consortium(tmp_path, names).split_graph(timeout=0.6 if fault == "stall" else 5)

    def inject_fault(mesh, peer, payload):
        if (
            mesh.endpoint.index != faulty_index
            or mesh.traffic.round_count < 50
            or injected.is_set()
        ):
            return None
        injected.set()
        if fault == "error":
            raise ValueError("secret detail")
        if fault == "stall":
            time.sleep(1.2)
        if fault == "oversized":
            mesh._enqueue(peer, memoryview(frames.HEADER.pack(frames.DATA, 0, 2**60)))
        return payload[:-1] if fault == "short" else None

    intercept_sends(monkeypatch, inject_fault)
    results = consortium.run_members(**name_outputs(consortium))
    message = {"stall": "did not respond", "error": "aborted"}.get(fault, "sent a malformed")
    assert_aborted(consortium, results, f"c {message}")
    assert "secret" not in str(results["a"])


def test_waiting_recipient_learns_of_a_stall(tmp_path, monkeypatch):
    consortium = Consortium(tmp_path, "cabd").split_graph(labels_to=["d"], timeout=0.6)
    notified = threading.Event()

    def stall_party(mesh, peer, payload):
        if mesh.endpoint.index == 0 and mesh.traffic.round_count > 100:
            assert notified.wait(20)

    intercept_sends(monkeypatch, stall_party)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(consortium.run_members, "cab")
        with pytest.raises(secure.MemberError, match="c did not respond"):
            consortium.run_member("d")
        notified.set()


def test_every_member_names_a_killed_party(tmp_path, monkeypatch):
    consortium = Consortium(tmp_path, "abcd").split_graph("ad", timeout=20)
    command = [sys.executable, "-m", "faircut", "secure", "run", "study.json", "--wait", "20"]
    command += ["--key", "c.key", "--accept", consortium.study.fingerprint]
    command += ["--nodes", "c-nodes.csv", "--group", "sex", "-o", "c.out.csv"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        intercept_sends(
            monkeypatch, lambda x, *_: process.kill() if x.traffic.round_count > 300 else None
        )
        results = consortium.run_members("abd", **name_outputs(consortium, "ad"))
    assert_aborted(consortium, results, "c closed its connection")
    assert str(results["d"]).startswith("c ")


@pytest.mark.parametrize("stage", ["Waiting", "Finding eigenvectors"])
def test_cancellation_aborts_the_run(consortium, stage):
    context = RunContext(on_progress=lambda text, _: text.startswith(stage) and context.cancel())
    names = "c" if stage == "Waiting" else "abc"
    results = consortium.run_members(
        names, **name_outputs(consortium, "ab"), c={"context": context}
    )
    assert isinstance(results["c"], CancelledError)
    if stage != "Waiting":
        assert_aborted(consortium, results, "c aborted")


def test_every_party_names_a_wrong_certificate(consortium):
    (directory := consortium.directory / "other").mkdir()
    card, study = (
        secure.create_identity("c", consortium.cards[2].address, directory),
        consortium.study,
    )
    members = (*study.members[:2], replace(study.members[2], card=card))
    forged = {"study": replace(study, members=members), "key": directory / "c.key"}
    results = consortium.run_members(**name_outputs(consortium, "ab"), c=forged)
    assert_aborted(consortium, results, "c presented a certificate")
    assert "rejected the certificate" in str(results["c"])


def test_every_party_names_a_different_study(consortium):
    other = {"study": replace(consortium.study, k=4)}
    results = consortium.run_members(**name_outputs(consortium, "ab"), c=other)
    assert_aborted(consortium, results, "c has a different study")
    assert "different study" in str(results["c"])


@pytest.mark.parametrize("names", ["abc", "abxc"])
def test_names_an_absent_member(tmp_path, names):
    consortium = Consortium(tmp_path, names).split_graph()
    results = consortium.run_members(names[:-1], **{name: {"wait": 1} for name in names})
    assert_aborted(consortium, results, "c did not connect in time")


def test_party_may_reconnect_before_the_start(consortium):
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(consortium.run_member, "a")
        with pytest.raises(secure.MemberError, match="c did not connect"):
            consortium.run_member("b", wait=0.5)
        time.sleep(0.4)
        assert consortium.score_labels(consortium.run_members("bc")["b"], first.result()) == 1


def test_unauthenticated_connections_do_not_end_a_run(consortium):
    ssl_context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    ssl_context.check_hostname, ssl_context.verify_mode = False, ssl.CERT_NONE
    secure.create_identity("outsider", None, consortium.directory)
    ssl_context.load_cert_chain(consortium.get_key_path("outsider"))
    host, port = parse_address(consortium.cards[0].address)

    def connect():
        for _ in range(200):
            with suppress(ConnectionRefusedError):
                return stack.enter_context(socket.create_connection((host, port), 5))
            time.sleep(0.02)
        raise AssertionError("The party is not listening.")

    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        first = pool.submit(consortium.run_member, "a")
        for _ in range(140):
            connect()  # idle connections
        connect().close()
        connect().sendall(b"GET / HTTP/1.1\r\n\r\n")
        with (
            pytest.raises(OSError, match=r"(?i)alert|reset"),
            ssl_context.wrap_socket(connect()) as connection,
        ):
            connection.recv(1)
        if sys.platform == "linux":  # where all of 127/8 is loopback
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(("127.0.0.2", port), 5)
        consortium.run_members("bc")
    assert consortium.score_labels(first.result()) == 1


def test_reports_an_address_in_use(consortium):
    occupied = socket.create_server(parse_address(consortium.cards[0].address))
    with occupied, pytest.raises(FaircutError, match="Cannot listen on 127"):
        consortium.run_member("a")
