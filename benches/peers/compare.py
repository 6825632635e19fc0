#!/usr/bin/env python3
"""Run Tadka and Node-RED in turn, and print how they compare. With --soak, put Tadka under ten minutes of load."""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, Any]

HERE = Path(__file__).resolve().parent
SHARED = ["hook", "chain", "batch10k", "batch100k", "script100k", "fanout", "feed", "footprint"]
# Node-RED has no such webhook, and fails the others by design: it stores nothing and has one thread.
TADKA_ALONE = ["accept", "crash", "schedule", "spin"]


class Figure(NamedTuple):
    label: str
    workload: str
    field: str
    goal: float
    connections: int | None = None
    peer_workload: str | None = None


FIGURES = [
    Figure("`hook`, 32 connections, requests/s", "hook", "rps", 5, 32),
    Figure("`hook`, 32 connections, p99 ms", "hook", "p99_ms", 1, 32),
    Figure("`chain`, 32 connections, requests/s", "chain", "rps", 5, 32),
    Figure("`chain`, 32 connections, p99 ms", "chain", "p99_ms", 1, 32),
    Figure("`hook`, one connection, requests/s", "hook", "rps", 1.5, 1),
    Figure("`accept` against its `hook`, requests/s", "accept", "rps", 2, 32, "hook"),
    Figure("`batch10k`, ms", "batch10k", "median_ms", 10),
    Figure("`batch100k`, ms", "batch100k", "median_ms", 50),
    Figure("`script100k`, ms", "script100k", "median_ms", 2),
    Figure("`script100k`, peak MiB", "script100k", "first_peak_rss_mib", 2),
    Figure("`feed`, ms", "feed", "median_ms", 2),
    Figure("`fanout`, ms", "fanout", "median_ms", 2),
    Figure("start, ms", "footprint", "start_ms", 20),
    Figure("idle, MiB", "footprint", "idle_rss_mib", 10),
    Figure("under `hook`, MiB", "hook", "rss_mib", 5, 32),
]


def measure(arguments: list[str]) -> list[Row]:
    rows = []
    with subprocess.Popen([sys.executable, HERE / "bench.py", *arguments], stdout=subprocess.PIPE, text=True) as bench:
        for line in bench.stdout or []:
            print(line, end="", file=sys.stderr)
            rows.append(json.loads(line))
    if bench.returncode:
        sys.exit("a workload failed")
    return rows


def value(rows: list[Row], workload: str, figure: Figure) -> float:
    row = next(row for row in rows if row["workload"] == workload and row.get("connections") == figure.connections)
    found = row[figure.field]
    return float(sorted(found)[len(found) // 2] if isinstance(found, list) else found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tadka", type=Path, help="a release build")
    parser.add_argument("--soak", action="store_true")
    args = parser.parse_args()
    program, flows = shlex.quote(str(args.tadka.resolve())), shlex.quote(str(HERE.parent / "flows"))
    command = f"TADKA_HOME=$BENCH_DATA exec {program} serve {flows}/$BENCH_FLOWS/*.toml --port 18800"
    tadka = ["--name", "tadka", "--url", "http://127.0.0.1:18800/hooks", "--command", command]
    if args.soak:
        measure([*tadka, "soak"])
        return

    ours, theirs = measure([*tadka, *SHARED, *TADKA_ALONE]), measure(["--peer", "node-red", *SHARED])
    print("| workload | Tadka | Node-RED | better by | goal |\n|---|---|---|---|---|")
    for figure in FIGURES:
        own = value(ours, figure.workload, figure)
        peer = value(theirs, figure.peer_workload or figure.workload, figure)
        ratio = own / peer if figure.field == "rps" else peer / own
        shown = [f"{number:,.0f}" if number >= 20 else f"{number:.1f}" for number in (own, peer)]
        verdict = "" if ratio >= figure.goal else ", **not met**"
        print(f"| {figure.label} | {shown[0]} | {shown[1]} | {ratio:.1f}x | {figure.goal:g}x{verdict} |")
    last = {row["workload"]: row for row in ours}
    crash, schedule, spin = last["crash"], last["schedule"], last["spin"]
    print(f"\ncrash: {crash['accepted']} accepted, {crash['lost']} lost, {crash['duplicated']} repeated")
    print(f"schedule: restarted at {schedule['restarted_at_s']} s, fired at {schedule['fired_at_s']} s")
    print(f"spin: other flows answered after {spin['plain_flow_wait_s']} s and {spin['script_flow_wait_s']} s")


if __name__ == "__main__":
    main()
