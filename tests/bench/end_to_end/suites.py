"""The comparisons. Each takes a Bench and prints its tables."""

import dataclasses
import functools
import json
import os
import pathlib
import subprocess
import time

import report
from clients import CLIENTS, PEERS, Readers, expect_rows, ours, pg_recvlogical
from links import LINKS, Link
from measure import RUN_LIMIT_SECONDS, cpu_seconds, expect, interleave, note, running, timed
from mirrors import Mirrors, Seeds
from server import Server, psql, throwaway_server
from workloads import ORIGIN_SLOT, ROW, TABLE, WORKLOADS, backlog_of, inserts, many_tables, repeat, scaled

ALL_LINK_CLIENTS = (*PEERS, "tail", "sink", "no-bulk")


@dataclasses.dataclass
class Bench:
    server: Server
    scratch: pathlib.Path
    options: object  # The command line.

    @property
    def tcp(self):
        return Link("127.0.0.1", self.server.port)

    def workloads(self, offered):
        return [name for name in offered if name in (self.options.workload or offered)]

    def compare(self, label, contenders):
        chosen = {name: call for name, call in contenders.items() if name in (self.options.client or contenders)}
        return interleave(label, chosen, self.options.repeats)

    def case(self, label, rows, contenders):
        return report.Case(label, rows, self.compare(label, contenders))


def stream(bench):
    """Every client drains every workload's backlog."""
    links = bench.options.link or [name for name in LINKS if name != "delay" or os.geteuid() == 0]
    results = {name: [] for name in links}
    for workload in bench.workloads(WORKLOADS):
        with backlog_of(workload, bench.server, bench.options.scale) as backlog:
            for name in links:
                note(f"Over {name}")
                clients = CLIENTS if name == "tcp" or bench.options.client else ALL_LINK_CLIENTS
                with LINKS[name](bench.server) as link:
                    readers = Readers(bench.server, link, backlog, bench.scratch)
                    contenders = {client: functools.partial(CLIENTS[client], readers) for client in clients}
                    results[name].append(bench.case(workload, backlog.rows, contenders))
    for name, cases in results.items():
        report.rates(f"Backlogs over {name}", cases, ["pg_recvlogical", "npm", "no-bulk"])
    if bench.options.chart:
        bench.options.chart.write_text(report.chart(results[links[0]], links[0]))


def spill(bench):
    """One huge transaction, in a window that holds it and in one that does not."""
    with backlog_of("huge", bench.server, bench.options.scale) as backlog:
        readers = Readers(bench.server, bench.tcp, backlog, bench.scratch)

        def drain(window, streaming, spills):
            figures = readers.drain("--max-inflight-lag", window, "--streaming", streaming)
            expect((figures["spilled"] > 0) == spills, f"{figures['spilled']} bytes were spilled")
            return figures

        small = "8MiB" if bench.options.scale >= 0.2 else "1MiB"
        cases = [bench.case(f"streaming {streaming}", backlog.rows, {
            "in-memory": functools.partial(drain, "16GiB", streaming, False),
            "spilled": functools.partial(drain, small, streaming, True)}) for streaming in ("on", "off")]
    report.rates(f"One transaction, spilled from a window of {small}", cases, ["in-memory"])


def _await_streaming(server):
    server.await_slot("active", "the client did not connect")
    time.sleep(0.5)


def latency(bench):
    """From commit to sink under a steady load, with paced reading and without."""
    server = bench.server

    def follow(rate, pacing):
        count = scaled(rate * 10, bench.options.scale)
        server.renew_slot(ORIGIN_SLOT)
        command = ours("bench_drain", bench.tcp, "--latency", str(count), "--pacing", pacing)
        with server.slot(copy_of=ORIGIN_SLOT), running(command, stdout=subprocess.PIPE) as client:
            _await_streaming(server)
            server.pgbench(f"--rate={rate}", f"--transactions={count}", "--protocol=prepared", "--file=-",
                           input=f"insert into t select {ROW} from nextval('ids') g")
            output = client.communicate(timeout=RUN_LIMIT_SECONDS)[0]
        expect(client.returncode == 0, f"bench_drain exited with {client.returncode}")
        seen = json.loads(output)
        expect_rows(seen["rows"], count)
        return {"median": seen["median"], "p99": seen["p99"]}

    rows = []
    with server.database():
        server.sql(TABLE + "create sequence ids")
        for rate in (100, 2000):
            medians = bench.compare(f"{rate} a second", {"eager": functools.partial(follow, rate, "off"),
                                                         "paced": functools.partial(follow, rate, "on")})
            rows += [[f"{rate:,}", name, *(f"{figures[key]:,.0f}" for key in ("median", "p99")),
                      *(report.ratio(figures.get(key), medians.get("eager", {}).get(key)) for key in ("median", "p99"))]
                     for name, figures in medians.items()]
    report.table("From commit to sink", ["Transactions/s", "Reader", "Median µs", "p99 µs", "Median ÷ eager",
                                         "p99 ÷ eager"], rows)


def idle(bench):
    """What a client costs while nothing happens."""
    seconds = max(1, 20 * min(1, bench.options.scale))

    def watch(command):
        with bench.server.slot(copy_of=ORIGIN_SLOT), running(command, stdout=subprocess.DEVNULL) as client:
            _await_streaming(bench.server)
            before = cpu_seconds(client.pid)
            time.sleep(seconds)
            expect(client.poll() is None, "it exited")
            return {"cpu": (cpu_seconds(client.pid) - before) / seconds}

    with bench.server.database():
        bench.server.sql(TABLE)
        bench.server.renew_slot(ORIGIN_SLOT)
        medians = bench.compare("idle", {"pg_recvlogical": functools.partial(watch, pg_recvlogical(bench.tcp)),
                                         "sink": functools.partial(watch, ours("bench_drain", bench.tcp))})
    report.table("An idle stream", ["Client", "Share of one core"],
                 [[name, f"{figures['cpu']:.4%}"] for name, figures in medians.items()])


def snapshot(bench):
    """Existing rows into a sink that visits every cell, beside one psql that copies them to nowhere."""
    server, output = bench.server, bench.scratch / "output"

    def copy_to(rows):
        script = bench.scratch / "copy.sql"
        script.write_text(server.sql(r"select format('\copy %I to /dev/null', tablename) from pg_tables "
                                     "where schemaname = 'public'") + "\n")
        figures = timed([*psql(bench.tcp.conninfo), "-v", "QUIET=off", "-f", script], output)
        expect_rows(sum(int(line.removeprefix("COPY ")) for line in output.read_text().splitlines()), rows)
        return figures

    def drain(rows, workers):
        with server.slot():
            figures = timed(ours("bench_drain", bench.tcp, "--snapshot-workers", workers, "--until", "now"), output)
        expect_rows(json.loads(output.read_text())["rows"], rows)
        return figures

    large, tables = scaled(3_000_000, bench.options.scale), scaled(2000, min(1, bench.options.scale))
    fill = "execute format('insert into t%s select * from sample', i); commit"
    small = (f"create temporary table sample as select * from (select {ROW} from generate_series(1, 10) g) "
             f"as rows (a, b, c, d, e, f); {many_tables(tables)} {repeat(tables, fill)}")
    cases = []
    for label, rows, script in (("one table", large, TABLE + inserts(large, large)),
                                (f"{tables:,} tables", tables * 10, small)):
        with server.database():
            server.sql(script + "vacuum; checkpoint")
            cases.append(bench.case(label, rows, {
                "psql": functools.partial(copy_to, rows),
                "1-worker": functools.partial(drain, rows, "1"),
                "2-workers": functools.partial(drain, rows, "2")}))
    report.rates("Snapshots", cases, ["psql"])


def mirror(bench):
    """spillway-mirror: to PostgreSQL beside its own subscriber, and to SQLite and Kafka beside spillway-tail."""
    server, to_postgres, to_others = bench.server, [], []
    with throwaway_server() as target:
        for workload in bench.workloads(WORKLOADS):
            seeds = []
            with backlog_of(workload, server, bench.options.scale,
                            lambda: seeds.append(Seeds.of(server, bench.tcp, bench.scratch))) as backlog:
                mirrors = Mirrors(Readers(server, bench.tcp, backlog, bench.scratch), target, seeds[0])
                runs = {workload: mirrors}
                if workload == "huge":
                    runs["initial copy"] = dataclasses.replace(mirrors, initial_copy=True)
                for label, run in runs.items():
                    contenders = {"subscriber": run.subscriber, "postgres": run.postgres}
                    to_postgres.append(bench.case(label, backlog.rows, contenders))
                contenders = {"tail": mirrors.readers.tail, "sqlite": mirrors.sqlite, "kafka": mirrors.kafka}
                to_others.append(bench.case(workload, backlog.rows, contenders))
    report.rates("Mirroring to PostgreSQL", to_postgres, ["subscriber"])
    report.rates("Mirroring to SQLite, and to librdkafka's mock cluster", to_others, ["tail"])


SUITES = {suite.__name__: suite for suite in (stream, spill, latency, idle, snapshot, mirror)}
CLIENT_NAMES = (*CLIENTS, "in-memory", "spilled", "eager", "paced", "psql", "1-worker", "2-workers", "subscriber",
                "postgres", "sqlite", "kafka")
