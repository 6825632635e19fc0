#!/usr/bin/env python3
"""Benchmark and stress a flow engine; print one JSON row per result. See docs/performance.md."""

from __future__ import annotations

import argparse
import asyncio
import hashlib
import http.client
import json
import os
import shutil
import signal
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Row = dict[str, Any]

FLOWS = Path(__file__).resolve().parent / "flows"
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("PEERS_CACHE") or USER_CACHE / "flow-peers").resolve()
NODE = "node"
PORT, MOCK_PORT = 18800, 18900
MIB = 1 << 20
VERSIONS = {"node-red": "5.0.7", "n8n": "2.41.1"}

ORDER: Row = {
    "id": "ord-10042",
    "amount": 250,
    "currency": "EUR",
    "created": "2026-01-15T09:30:00Z",
    "customer": {"name": "Test Account", "email": "ada@example.com", "country": "GB"},
    "lines": [{"sku": "KB-201", "qty": 1, "price": 150}, {"sku": "MS-310", "qty": 2, "price": 50}],
    "note": "Leave at the front desk",
}
HOOK_REPLY: Row = ORDER | {"status": "accepted", "contact": "ada@example.com"}
CHAIN_REPLY: Row = ORDER | {f"f{i}": i for i in range(1, 51)}


class Failed(Exception):
    """The contender did not start, did not answer, or answered wrongly."""


def encode(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def disk_bytes(folder: Path) -> int:
    return sum(p.lstat().st_size for p in folder.rglob("*") if not p.is_dir())


class Mock:
    """The loopback service that flows call; it records what reaches it."""

    def __init__(self) -> None:
        entries = "".join(
            f"<item><title>Entry {i}</title><link>http://example.com/{i}</link>"
            f"<guid>urn:entry:{i}</guid><pubDate>Thu, 15 Jan 2026 09:30:00 GMT</pubDate>"
            f"<description>{'Some words about the entry. ' * 10}</description></item>"
            for i in range(1000)
        )
        self.feed = (
            '<?xml version="1.0" encoding="UTF-8"?><rss version="2.0"><channel><title>Feed</title>'
            f"<link>http://example.com/</link><description>Feed</description>{entries}</channel></rss>"
        ).encode()
        self.reset()
        loop = asyncio.new_event_loop()
        loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", MOCK_PORT, backlog=1024))
        threading.Thread(target=loop.run_forever, daemon=True).start()

    def reset(self) -> None:
        self.effects: list[int] = []
        self.ticks: list[float] = []
        self.in_flight = self.peak_in_flight = 0

    async def answer(self, path: str, body: bytes) -> tuple[str, bytes]:
        if path == "/feed.xml":
            return "application/rss+xml", self.feed
        if path.startswith("/item/"):
            self.in_flight += 1
            self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
            await asyncio.sleep(0.02)
            self.in_flight -= 1
            item = int(path.removeprefix("/item/"))
            return "application/json", encode({"id": item, "value": 2 * item})
        if path == "/effect":
            self.effects.append(json.loads(body)["id"])
        elif path == "/tick":
            self.ticks.append(time.time())
        return "application/json", b"{}"

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                request, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {k.lower(): v.strip() for k, _, v in (line.partition(":") for line in lines)}
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                kind, reply = await self.answer(request.split()[1], body)
                head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(reply)}\r\n\r\n"
                writer.write(head.encode() + reply)
                await writer.drain()
                if headers.get("connection", "").lower() == "close":
                    return


@dataclass
class Contender:
    """One engine with its own data folder, run as a process group."""

    argv: list[str]
    url: str
    data: Path
    env: dict[str, str] = field(default_factory=dict)
    version: str | None = None
    install: Path | None = None
    history: Callable[[], Row] = dict
    process: subprocess.Popen[bytes] | None = None

    @property
    def log(self) -> Path:
        return self.data.parent / "output.log"

    def spawn(self) -> None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", urlsplit(self.url).port or 80)) == 0:
                raise Failed(f"something already listens at {self.url}")
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.argv, env=os.environ | self.env, stdin=subprocess.DEVNULL,
                stdout=log, stderr=log, start_new_session=True,
            )  # fmt: skip

    def start(self) -> float:
        """Start the engine; return the seconds until /hook first answered correctly."""
        began = time.perf_counter()
        self.spawn()
        while self.alive() and time.perf_counter() - began < 120:
            if self.answers("/hook", ORDER, HOOK_REPLY, timeout=30):
                return time.perf_counter() - began
            time.sleep(max(0.002, (time.perf_counter() - began) / 100))
        raise Failed("never served /hook: " + self.log.read_text(errors="replace")[-600:])

    def alive(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def kill(self) -> None:
        if self.process is not None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None
            time.sleep(0.2)  # let the group's other members release their ports

    def rss_mib(self, key: str = "VmRSS") -> float:
        """Sum a /proc status field over the process tree (VmHWM is each process's peak)."""
        kib, pids = 0, [self.process.pid] if self.process else []
        while pids:
            with suppress(OSError, IndexError):
                proc = Path("/proc", str(pids.pop()))
                kib += int((proc / "status").read_text().split(key + ":")[1].split()[0])
                for children in proc.glob("task/*/children"):
                    pids += map(int, children.read_text().split())
        return round(kib / 1024, 1)

    def post(self, path: str, body: bytes, timeout: float = 10) -> tuple[int, bytes]:
        """Return the status and the body; status 0 and the reason when no answer came."""
        url = urlsplit(self.url + path)
        with closing(http.client.HTTPConnection(url.netloc, timeout=timeout)) as link:
            try:
                link.connect()
                with suppress(BrokenPipeError, ConnectionResetError):  # an early refusal
                    link.request("POST", url.path, body, {"Content-Type": "application/json"})
                reply = link.getresponse()
                return reply.status, reply.read()
            except (OSError, http.client.HTTPException) as error:
                return 0, repr(error).encode()

    def check(self, path: str, request: Any, expected: Row, timeout: float = 120) -> float:
        """Send one request, verify the answer and return the milliseconds it took."""
        body = encode(request)
        began = time.perf_counter()
        status, reply = self.post(path, body, timeout)
        elapsed = time.perf_counter() - began
        with suppress(ValueError):
            if status == 200 and json.loads(reply) == expected:
                return round(elapsed * 1000, 1)
        raise Failed(f"{path} gave status {status} after {elapsed:.1f} s: {reply[:300]!r}")

    def answers(self, path: str, request: Any, expected: Row, timeout: float) -> bool:
        with suppress(Failed):
            self.check(path, request, expected, timeout)
            return True
        return False


# --- Contenders ---------------------------------------------------------------------------


def install(name: str) -> None:
    """Install a pinned peer from npm, unless it is there."""
    prefix = CACHE / name
    modules = prefix / "node_modules"
    if not (modules / name).is_dir() or package(name)[1] != VERSIONS[name]:
        quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        npm = ["npm", "install", "--prefix", str(prefix), *quiet, "--save-exact", f"{name}@{VERSIONS[name]}"]
        prefix.mkdir(parents=True, exist_ok=True)
        subprocess.run(npm, check=True, stdout=sys.stderr)
    # n8n's SQLite driver ships no binary: compile it against the headers that came with Node.js.
    if name == "n8n" and not (modules / "sqlite3/build/Release/node_sqlite3.node").exists():
        node_root = Path(shutil.which(NODE) or NODE).resolve().parents[1]
        gyp = [modules / ".bin/node-gyp", "rebuild", "--directory", modules / "sqlite3", "--nodedir", node_root]
        subprocess.run(list(map(str, gyp)), check=True, stdout=sys.stderr)


def package(name: str) -> tuple[Path, str]:
    folder = CACHE / name / "node_modules" / name
    if not folder.is_dir():
        raise Failed(f"{name} is not in {CACHE}")
    return folder, json.loads((folder / "package.json").read_text())["version"]


def node_red(data: Path, flows: str) -> Contender:
    folder, version = package("node-red")
    settings = {
        "uiHost": "127.0.0.1",
        "uiPort": PORT,
        "flowFile": "flows.json",
        "apiMaxLength": "16mb",  # the default, 5mb, refuses 100,000 records
        "telemetry": {"enabled": False, "updateNotification": False},
        "editorTheme": {"palette": {"catalogues": []}},
    }
    (data / "settings.js").write_text(f"module.exports = {json.dumps(settings)};")
    shutil.copyfile(FLOWS / f"node-red-{flows}.json", data / "flows.json")
    argv = [NODE, str(folder / "red.js"), "--no-telemetry", "--userDir", str(data)]
    return Contender(argv, f"http://127.0.0.1:{PORT}", data, {}, version, CACHE / "node-red")


def n8n(data: Path, flows: str) -> Contender:
    folder, version = package("n8n")
    cli = [NODE, str(folder / "bin/n8n")]
    switched_off = (
        "DIAGNOSTICS VERSION_NOTIFICATIONS VERSION_NOTIFICATIONS_WHATS_NEW TEMPLATES DYNAMIC_BANNERS "
        "PERSONALIZATION HIRING_BANNER LICENSE_AUTO_RENEW COMMUNITY_PACKAGES VERIFIED_PACKAGES"
    )
    env = {f"N8N_{name}_ENABLED": "false" for name in switched_off.split()} | {
        "N8N_DISABLED_MODULES": "mcp-registry,community-packages",  # both fetch catalogues
        "N8N_LISTEN_ADDRESS": "127.0.0.1",
        "N8N_PORT": str(PORT),
        "N8N_USER_FOLDER": str(data),
    }
    # Importing and publishing is slow, so the resulting data folder is kept and copied.
    source = FLOWS / f"n8n-{flows}.json"
    seed = CACHE / "seeds" / f"n8n-{version}-{hashlib.sha256(source.read_bytes()).hexdigest()[:12]}"
    if seed.is_dir():
        shutil.copytree(seed, data, dirs_exist_ok=True)
    else:
        steps = [["import:workflow", f"--input={source}"]]
        steps += [["publish:workflow", f"--id={flow['id']}"] for flow in json.loads(source.read_text())]
        for step in steps:
            done = subprocess.run(
                cli + step, check=False, env=os.environ | env, capture_output=True, text=True, timeout=300
            )
            if done.returncode:
                raise Failed(f"n8n {step[0]}: {(done.stdout + done.stderr)[-600:]}")
        shutil.copytree(data, seed)

    def history() -> Row:
        with closing(sqlite3.connect(f"file:{data}/.n8n/database.sqlite?mode=ro", uri=True)) as db:
            runs = db.execute("SELECT workflowId || ':' || status, count(*) FROM execution_entity GROUP BY 1")
            return {"stored_runs": dict(runs)}

    url = f"http://127.0.0.1:{PORT}/webhook"
    return Contender([*cli, "start"], url, data, env, version, CACHE / "n8n", history)


def nginx(data: Path, _flows: str) -> Contender:
    """The machine's ceiling: a constant answer, good for the hook workload only."""
    temp = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (data / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ {temp} access_log off;"
        f"keepalive_requests 100000000; default_type application/json; server {{ listen 127.0.0.1:{PORT};"
        f"location /hook {{ return 200 '{encode(HOOK_REPLY).decode()}'; }} }} }}"
    )
    argv = ["nginx", "-p", str(data), "-c", "nginx.conf", "-e", "stderr"]
    return Contender(argv, f"http://127.0.0.1:{PORT}", data)


PEERS: dict[str, Callable[[Path, str], Contender]] = {"node-red": node_red, "n8n": n8n, "nginx": nginx}


# --- Workloads ----------------------------------------------------------------------------

WRK_SCRIPT = """
wrk.method, wrk.body = "POST", [==[%s]==]
wrk.headers["Content-Type"] = "application/json"
function done(summary, latency)
  local e = summary.errors
  print(string.format('{"requests":%%d,"rps":%%.1f,"p50_ms":%%.3f,"p99_ms":%%.3f,"max_ms":%%.1f,"errors":%%d}',
    summary.requests, summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3, latency.max / 1e3, e.connect + e.read + e.write + e.status + e.timeout))
end
"""


def wrk(engine: Contender, path: str, connections: int, seconds: int) -> Row:
    script = engine.data.parent / "post.lua"
    script.write_text(WRK_SCRIPT % encode(ORDER).decode())
    argv = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "-s", str(script), engine.url + path]
    done = subprocess.run(argv, check=False, capture_output=True, text=True, timeout=seconds + 60)
    if done.returncode:
        raise Failed(f"wrk: {done.stdout}{done.stderr}")
    return {"connections": connections, **json.loads(done.stdout.splitlines()[-1])}


def load(engine: Contender, path: str, expected: Row) -> Iterator[Row]:
    def verify() -> None:  # under concurrency; it also waits out what wrk left in flight
        def one(i: int) -> float:
            return engine.check(path, ORDER | {"id": f"v{i}"}, expected | {"id": f"v{i}"})

        if engine.argv[0] != "nginx":
            with ThreadPoolExecutor(32) as pool:
                list(pool.map(one, range(32)))
        time.sleep(1)

    verify()
    wrk(engine, path, 32, 3)
    for connections in (32, 1):
        verify()
        disk = disk_bytes(engine.data)
        row = wrk(engine, path, connections, 10)
        row["rss_mib"] = engine.rss_mib()
        verify()
        yield row | {"disk_growth_kib": (disk_bytes(engine.data) - disk) // 1024} | engine.history()


def repeat(engine: Contender, path: str, request: Any, expected: Row) -> Row:
    """Time a first call, then up to five more while under a minute has passed."""
    times: list[float] = []
    while len(times) < 6 and sum(times) < 60_000:
        times.append(engine.check(path, request, expected))
        if len(times) == 1:
            time.sleep(1)
            peak = engine.rss_mib("VmHWM")
        time.sleep(0.5)
    median = round(statistics.median(times[1:]), 1) if times[1:] else None
    return {"first_ms": times[0], "median_ms": median, "calls": len(times), "first_peak_rss_mib": peak}


def batch_case(size: int) -> tuple[Row, Row]:
    records: list[Row] = [
        {"id": i, "name": f"customer-{i}", "amount": i * 7919 % 1000, "qty": i % 7 + 1} for i in range(size)
    ]
    totals = [r["amount"] * r["qty"] for r in records if r["amount"] > 100]
    return {"records": records}, {"count": len(totals), "sum": sum(totals), "first": max(totals)}


def hook(engine: Contender, _mock: Mock) -> Iterator[Row]:
    engine.start()
    if engine.argv[0] != "nginx":
        engine.check("/hook", ORDER | {"amount": 100}, {"status": "ignored"})
    yield from load(engine, "/hook", HOOK_REPLY)


def chain(engine: Contender, _mock: Mock) -> Iterator[Row]:
    engine.start()
    wait_for(lambda: engine.answers("/chain", ORDER, CHAIN_REPLY, 10), 30)
    yield from load(engine, "/chain", CHAIN_REPLY)


def accept(engine: Contender, _mock: Mock) -> Iterator[Row]:
    """A webhook that is answered 202 only once it is on disk."""
    engine.start()
    if (status := engine.post("/accept", encode(ORDER))[0]) != 202:
        raise Failed(f"/accept gave status {status}")
    wrk(engine, "/accept", 32, 3)
    yield wrk(engine, "/accept", 32, 10) | {"rss_mib": engine.rss_mib()}


def soak(engine: Contender, _mock: Mock) -> Iterator[Row]:
    """Ten minutes of the hook workload, a row for each."""
    engine.start()
    for minute in range(1, 11):
        row = {"minute": minute} | wrk(engine, "/hook", 32, 60)
        yield row | {"rss_mib": engine.rss_mib(), "disk_mb": round(disk_bytes(engine.data) / 1e6)}


def batch(size: int, path: str = "/batch") -> Callable[[Contender, Mock], Iterator[Row]]:
    def run(engine: Contender, _mock: Mock) -> Iterator[Row]:
        settle(engine)
        yield repeat(engine, path, *batch_case(size))

    return run


def fanout(engine: Contender, mock: Mock) -> Iterator[Row]:
    settle(engine)
    row = repeat(engine, "/fanout", {"items": [{"id": i} for i in range(200)]}, {"count": 200, "sum": 39800})
    yield row | {"peak_parallel_requests": mock.peak_in_flight}


def feed(engine: Contender, _mock: Mock) -> Iterator[Row]:
    settle(engine)
    yield repeat(engine, "/feed", {}, {"count": 1000})


def footprint(engine: Contender, _mock: Mock) -> Iterator[Row]:
    starts = [engine.start()]
    time.sleep(20)
    idle = engine.rss_mib()
    for _ in range(2):
        engine.kill()
        starts.append(engine.start())
    install = round(disk_bytes(engine.install) / MIB) if engine.install else None
    yield {"start_ms": [round(s * 1000) for s in starts], "idle_rss_mib": idle, "install_mib": install}


def crash(engine: Contender, mock: Mock) -> Iterator[Row]:
    settle(engine)
    began = time.monotonic()

    def send(i: int) -> bool:
        time.sleep(max(0, began + i / 50 - time.monotonic()))
        return engine.post("/later", encode({"id": i}), 30)[0] == 202

    with ThreadPoolExecutor(32) as pool:
        accepted = {i for i, ok in enumerate(pool.map(send, range(200))) if ok}
    engine.kill()
    before = len(mock.effects)
    engine.start()
    wait_for(lambda: accepted <= set(mock.effects), 30)
    time.sleep(3)  # room for duplicates to show up
    seen = Counter(mock.effects)
    yield {
        "accepted": len(accepted),
        "done_before_kill": before,
        "done_after_restart": len(mock.effects) - before,
        "lost": len(accepted - set(seen)),
        "duplicated": sum(n > 1 for n in seen.values()),
    } | engine.history()


def schedule(engine: Contender, mock: Mock) -> Iterator[Row]:
    engine.spawn()
    if not wait_for(lambda: bool(mock.ticks), 120):
        raise Failed("the schedule never fired")
    time.sleep(2)
    engine.kill()
    origin, before = mock.ticks[-1] // 10 * 10, len(mock.ticks)
    time.sleep(origin + 33 - time.time())
    engine.spawn()
    time.sleep(origin + 75 - time.time())
    ticks = [round(t - origin, 1) for t in mock.ticks[before:]]
    yield {"restarted_at_s": 33, "due": 7, "fired": len(ticks), "fired_at_s": ticks} | engine.history()


def spin(engine: Contender, _mock: Mock) -> Iterator[Row]:
    settle(engine)
    small = batch_case(10)
    engine.check("/batch", *small)
    began = time.monotonic()

    def served_after(path: str, request: Row, expected: Row) -> float | None:
        time.sleep(1)
        served = wait_for(lambda: engine.answers(path, request, expected, 5), 70)
        return round(time.monotonic() - began - 1, 2) if served else None

    with ThreadPoolExecutor(2) as pool:
        plain = pool.submit(served_after, "/hook", ORDER, HOOK_REPLY)
        script = pool.submit(served_after, "/batch", *small)
        status, reply = engine.post("/spin", b"{}", 75)
        row = {"status": status, "reply": reply[:120].decode(errors="replace")}
        row["ended_s"] = round(time.monotonic() - began, 1)
    yield row | {"plain_flow_wait_s": plain.result(), "script_flow_wait_s": script.result()} | engine.history()


def bad_input(engine: Contender, _mock: Mock) -> Iterator[Row]:
    settle(engine)
    for case, body in (("malformed", b'{"amount": 250, "id": '), ("200mb", encode({"pad": "x" * 200_000_000}))):
        rss = engine.rss_mib("VmHWM")
        status, reply = engine.post("/hook", body, 60)
        yield {
            "case": case,
            "status": status,
            "reply": reply[:300].decode(errors="replace"),
            "peak_rss_growth_mib": round(engine.rss_mib("VmHWM") - rss, 1),
            "still_serving": engine.answers("/hook", ORDER, HOOK_REPLY, 10),
        } | engine.history()


def settle(engine: Contender) -> None:
    """Start the engine and leave it time to bring up its other flows and workers."""
    time.sleep(min(5, engine.start()))


def wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


WORKLOADS: dict[str, Callable[[Contender, Mock], Iterator[Row]]] = {
    "hook": hook,
    "chain": chain,
    "accept": accept,
    "batch10k": batch(10_000),
    "batch100k": batch(100_000),
    "script100k": batch(100_000, "/script"),
    "fanout": fanout,
    "feed": feed,
    "footprint": footprint,
    "crash": crash,
    "schedule": schedule,
    "spin": spin,
    "bad-input": bad_input,
    "soak": soak,
}


# --- Command line -------------------------------------------------------------------------


def isolate() -> None:
    """Run this script again in a new network namespace that has only loopback."""
    unshare = ["unshare", "--net"] + (["--map-root-user"] if os.geteuid() else [])
    again = [sys.executable, *sys.argv, "--no-isolate"]
    os.execvp("unshare", [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *again])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    who = parser.add_mutually_exclusive_group(required=True)
    who.add_argument("--peer", choices=PEERS)
    who.add_argument("--command", help="shell command that runs another contender in the foreground")
    parser.add_argument("--url", help="base URL of its webhooks, http://127.0.0.1:PORT[/prefix]")
    parser.add_argument("--name", default="contender", help="its label in the output")
    parser.add_argument("--no-isolate", action="store_true", help="stay in the current network namespace")
    parser.add_argument("workloads", nargs="*", help=f"default: all but accept and soak, of {', '.join(WORKLOADS)}")
    args = parser.parse_args()
    if args.command and urlsplit(args.url or "").hostname != "127.0.0.1":
        parser.error("--command needs --url http://127.0.0.1:PORT")
    if unknown := set(args.workloads) - set(WORKLOADS):
        parser.error(f"unknown workloads: {', '.join(sorted(unknown))}")
    if not args.no_isolate:
        if args.peer in VERSIONS:
            install(args.peer)
        isolate()

    def prepare(data: Path, flows: str) -> Contender:
        data.mkdir()
        if args.peer:
            return PEERS[args.peer](data, flows)
        env = {"BENCH_DATA": str(data), "BENCH_FLOWS": flows}
        return Contender(["bash", "-c", args.command], args.url.rstrip("/"), data, env)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the contender is stopped too
    mock, failed = Mock(), False
    (CACHE / "runs").mkdir(parents=True, exist_ok=True)  # on disk: the temp folder may be in memory
    of_all = [name for name in WORKLOADS if name not in ("accept", "soak")]
    usual = {"nginx": ["hook"], "n8n": [name for name in of_all if name != "script100k"]}
    for name in args.workloads or usual.get(args.peer, of_all):
        mock.reset()
        label: Row = {"contender": args.peer or args.name, "workload": name}
        engine = None
        with tempfile.TemporaryDirectory(dir=CACHE / "runs") as folder:
            try:
                engine = prepare(Path(folder, "data"), "schedule" if name == "schedule" else "webhooks")
                label["version"] = engine.version
                for row in WORKLOADS[name](engine, mock):
                    print(json.dumps(label | row), flush=True)
            except Failed as error:
                failed = True
                state = {"alive": engine.alive(), "peak_rss_mib": engine.rss_mib("VmHWM")} if engine else {}
                print(json.dumps(label | {"error": str(error)} | state), flush=True)
            finally:
                if engine:
                    engine.kill()
                    with suppress(FileNotFoundError):
                        shutil.copyfile(engine.log, CACHE / "runs" / f"{label['contender']}-{name}.log")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
