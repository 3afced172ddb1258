"""Three parties in three network namespaces, joined by a relay that delays every packet.

    python -m benchmarks.secure_link [--round-trip MS] [--nodes N]

Linux, as root. The namespaces have no link but the relay, and end with this program. The relay
shares the cores with the parties, and its speed is the link's bandwidth.
"""

import argparse
import fcntl
import json
import os
import select
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from contextlib import ExitStack, suppress
from pathlib import Path

import pandas as pd

from benchmarks.measure import print_header, print_row
from benchmarks.secure import make_block_model, write_graph
from faircut import secure

TUNSETIFF, IFF_TUN_WITHOUT_HEADER = 0x400454CA, 0x1001
SUBNET = "192.0.2"  # reserved for documentation


def create_host(stack, number):
    """Create a namespace with one TUN interface. Return its nsenter prefix and descriptor."""
    process = subprocess.Popen(
        ["unshare", "--net", "sh", "-c", "echo; exec cat"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    stack.enter_context(process).stdout.readline()
    name, device = f"fc{os.getpid()}-{number}", os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH", name.encode(), IFF_TUN_WITHOUT_HEADER))
    subprocess.run(["ip", "link", "set", name, "netns", str(process.pid)], check=True)
    prefix = ["nsenter", "--net", "--target", str(process.pid)]
    subprocess.run([*prefix, "ip", "addr", "add", f"{SUBNET}.{number}/24", "dev", name], check=True)
    subprocess.run([*prefix, "ip", "link", "set", name, "txqueuelen", "20000", "up"], check=True)
    return prefix, device


def relay_packets(devices, delay, stop_event):
    """Forward each IPv4 packet after `delay`, by the last byte of its destination."""
    queue = deque()
    while not stop_event.is_set():
        timeout = max(queue[0][0] - time.monotonic(), 0) if queue else 0.1
        for device in select.select(list(devices.values()), [], [], timeout)[0]:
            with suppress(BlockingIOError):
                for _ in range(64):
                    queue.append((time.monotonic() + delay, os.read(device, 2048)))
        while queue and queue[0][0] <= time.monotonic():
            packet = queue.popleft()[1]
            if packet[0] >> 4 == 4 and packet[19] in devices:
                os.write(devices[packet[19]], packet)


def measure_link(directory, stack, arguments):
    hosts = {number: create_host(stack, number) for number in (1, 2, 3)}
    devices = {number: device for number, (_, device) in hosts.items()}
    stop_event = threading.Event()
    thread = threading.Thread(
        target=relay_packets, args=(devices, arguments.round_trip / 2000, stop_event)
    )
    thread.start()
    stack.callback(thread.join)
    stack.callback(stop_event.set)

    files = write_graph(directory, *make_block_model(arguments.nodes))
    edges = {f"host{number}": path for number, path in zip(hosts, files["edges"], strict=True)}
    study = secure.draft_study(
        [secure.create_identity(f"host{i}", f"{SUBNET}.{i}:7000", directory) for i in hosts],
        4,
        roster=range(arguments.nodes),
        edges={name: len(pd.read_csv(path)) for name, path in edges.items()},
        groups={"host3": 2},
    )
    secure.write_study(study, directory / "study.json")
    start_time, parties = time.perf_counter(), []
    for (prefix, _), (name, path) in zip(hosts.values(), edges.items(), strict=True):
        command = [sys.executable, "-m", "faircut", "secure", "run", "study.json", "--json"]
        command += ["--accept", study.fingerprint, "--wait", "60", "--key", f"{name}.key"]
        command += ["--nodes", files["nodes"], "--edges", path]
        command += ["--group", "group", "-o", "labels.csv"] * (name == "host3")
        parties.append(subprocess.Popen([*prefix, *command], cwd=directory, stdout=subprocess.PIPE))
        stack.callback(parties[-1].kill)
    facts = [json.loads(party.communicate()[0])["run"] for party in parties]
    seconds = time.perf_counter() - start_time

    forecasts = secure.estimate(study, arguments.round_trip, arguments.bandwidth)
    forecast = next(each for each in forecasts if each.n_products == facts[0]["n_products"])
    measured = sum(f["bytes_sent"] for f in facts), max(f["rounds"] for f in facts), seconds
    print_header(["", "Traffic", "Rounds", "Seconds"])
    for name, (traffic, rounds, seconds) in (
        ("Run", measured),
        ("Estimate", (forecast.traffic, forecast.rounds, forecast.seconds)),
    ):
        print_row([name, f"{traffic / 1e6:,.0f} MB", f"{rounds:,}", f"{seconds:.0f}"])


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--round-trip", type=float, default=20, metavar="MS")
    parser.add_argument("--bandwidth", type=float, default=1000, help="Mbit/s, for the estimate")
    parser.add_argument("--nodes", type=int, default=10_000)
    arguments = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:
        measure_link(Path(directory), stack, arguments)


if __name__ == "__main__":
    main()
