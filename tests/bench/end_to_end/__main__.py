"""Measures Spillway beside other clients on a throwaway PostgreSQL. Runs are interleaved, each is checked for missing
rows, and the tables give medians. Tables go to standard output and progress to standard error."""

import argparse
import os
import pathlib
import signal
import sys
import tempfile

from links import LINKS
from measure import Failure
from server import throwaway_server
from suites import CLIENT_NAMES, SUITES, Bench
from workloads import WORKLOADS


def positive(kind):
    def number(text):
        if not kind(text) > 0:
            raise argparse.ArgumentTypeError("must be above 0")
        return kind(text)
    return number


def parse_options():
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh", description=__doc__)

    def add_filter(flag, names, remark=""):
        parser.add_argument(flag, action="extend", nargs="+", choices=names, metavar="NAME",
                            help=f"any of: {', '.join(names)}. {remark}")

    add_filter("--suite", SUITES)
    add_filter("--workload", WORKLOADS, "For the suites stream and mirror.")
    add_filter("--link", LINKS, "For the suite stream. delay is 10 ms each way, and needs root.")
    add_filter("--client", CLIENT_NAMES, "By default all, but only the peers, tail, sink and no-bulk on links other than tcp.")
    parser.add_argument("--scale", type=positive(float), default=1, help="multiplies the sizes (default: 1)")
    parser.add_argument("--repeats", type=positive(int), default=3, help="runs of each client (default: 3)")
    parser.add_argument("--chart", type=pathlib.Path, metavar="FILE", help="draws the suite stream's first link as SVG")
    options = parser.parse_args()
    if options.chart and options.client and "pg_recvlogical" not in options.client:
        parser.error("--chart needs the client pg_recvlogical")
    return options


def describe(server, options):
    with open("/proc/cpuinfo") as lines:
        models = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
        model = next(models, os.uname().machine)
    version = server.sql("show server_version", "postgres").split()[0]
    return (f"{os.cpu_count()} cores of {model}, Linux {os.uname().release}, PostgreSQL {version} without fsync. "
            f"Scale {options.scale:g}, medians of {options.repeats}. CPU is the client's own.")


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with throwaway_server() as server, tempfile.TemporaryDirectory(prefix="spillway-bench-") as scratch:
            print(describe(server, options), flush=True)
            for name in options.suite or SUITES:
                SUITES[name](Bench(server, pathlib.Path(scratch), options))
    except Failure as failure:
        sys.exit(f"Failed: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)


main()
