"""The programs that read a backlog. Each method makes one run, checks it, and gives its figures."""

import dataclasses
import json
import os
import pathlib

from links import Link
from measure import BUILD_DIR, expect, note, run, timed
from server import DATABASE, PG_BINDIR, PUBLICATION, SLOT, Server, psql
from workloads import ORIGIN_SLOT, Backlog, peek

NPM_PACKAGE = "pg-logical-replication@2.7.0"
NPM_PREFIX = BUILD_DIR / "bench-npm"
INTERFACES = ("callback", "sink", "poll", "defer", "json")
NO_BULK = ("--max-bulk-bytes", "0")


def ours(program, link, *flags):
    return [*link.inside, BUILD_DIR / "bin" / program, "--dsn", link.conninfo, "--slot", SLOT,
            "--publication", PUBLICATION, *flags]


def pg_recvlogical(link, *flags):
    """With its fastest options. It decodes nothing."""
    options = ("proto_version=2", f"publication_names={PUBLICATION}", "binary=true", "streaming=on")
    return [*link.inside, PG_BINDIR / "pg_recvlogical", "--dbname", link.conninfo, "--slot", SLOT, "--start",
            "--no-loop", "--fsync-interval=0", "--file=/dev/null", *(f"-o{option}" for option in options), *flags]


def expect_rows(seen, wanted):
    expect(seen == wanted, f"{seen} rows arrived, not {wanted}")


@dataclasses.dataclass
class Readers:
    server: Server
    link: Link
    backlog: Backlog
    scratch: pathlib.Path

    @property
    def output(self):
        return self.scratch / "output"

    def time(self, command, **options):
        with self.server.slot(copy_of=ORIGIN_SLOT):
            return timed(command, self.output, **options)

    def drain(self, *flags):
        figures = self.time(ours("bench_drain", self.link, "--until", self.backlog.end, *flags))
        seen = json.loads(self.output.read_text())
        expect_rows(seen["rows"], self.backlog.rows)
        return {**figures, "spilled": seen["spilled"], "fetches": seen["fetches"]}

    def tail(self, *flags):
        figures = self.time(ours("spillway-tail", self.link, "--until", self.backlog.end, *flags))
        starts = (b'{"op":"insert"', b'{"op":"update"', b'{"op":"delete"')
        with open(self.output, "rb") as lines:
            expect_rows(sum(line.startswith(starts) for line in lines), self.backlog.rows)
        self.output.unlink()  # Or the next run would pay for writing it to disk.
        return figures

    def pg_recvlogical(self):
        with self.server.slot(copy_of=ORIGIN_SLOT):
            figures = timed(pg_recvlogical(self.link, "--endpos", self.backlog.end), self.output)
            self.server.await_slot(f"confirmed_flush_lsn >= '{self.backlog.last_commit}'", "it stopped short")
        return figures

    def npm(self):
        if not (NPM_PREFIX / "node_modules/pg-logical-replication").exists():
            note(f"Installing {NPM_PACKAGE} into {NPM_PREFIX}")
            run(["npm", "install", "--ignore-scripts", "--prefix", NPM_PREFIX, NPM_PACKAGE])
        connection = {"host": self.link.host, "port": self.link.port, "user": "postgres", "database": DATABASE,
                      "ssl": self.link.tls and {"rejectUnauthorized": False}}
        figures = self.time([*self.link.inside, "node", pathlib.Path(__file__).with_name("npm_client.js"),
                             json.dumps(connection), SLOT, PUBLICATION, self.backlog.last_commit],
                            env={**os.environ, "NODE_PATH": str(NPM_PREFIX / "node_modules")})
        expect_rows(json.loads(self.output.read_text())["rows"], self.backlog.rows)
        return figures

    def decoding_alone(self):
        """The server decodes into its own memory and sends nothing: about the limit for one process."""
        changes = peek(SLOT, "'proto_version', '2', 'streaming', 'on'")
        figures = self.time([*psql(self.server.conninfo()), "-c", "set work_mem = '2GB'",
                             "-c", f"select max(lsn) >= '{self.backlog.last_commit}' from {changes}"])
        expect(self.output.read_text() == "t\n", "it stopped short")
        return {"wall": figures["wall"]}


PEERS = {"pg_recvlogical": Readers.pg_recvlogical, "npm": Readers.npm}
CLIENTS = {**PEERS, "tail": Readers.tail,
           **{name: lambda readers, name=name: readers.drain("--interface", name) for name in INTERFACES},
           "no-bulk": lambda readers: readers.drain(*NO_BULK),
           "decoding-alone": Readers.decoding_alone}
