"""Copying into another system: spillway-mirror, and PostgreSQL's own subscriber."""

import contextlib
import dataclasses
import sqlite3
import subprocess

from clients import Readers, expect_rows, ours
from measure import BUILD_DIR, expect, running, timed
from server import DATABASE, PUBLICATION, SLOT, Server, psql
from workloads import ORIGIN_SLOT

# The size and a hash of the contents of every table but the sink's own.
FINGERPRINT = r"""select format('select %L, count(*), sum(hashtext(r::text)) from %I r', tablename, tablename)
                  from pg_tables where schemaname = 'public' and tablename !~ 'spillway' order by tablename \gexec"""


@dataclasses.dataclass
class Mirrors:
    readers: Readers
    target: Server
    dump: str  # What the target holds before a run.
    initial_copy: bool = False

    def _slot(self):
        return self.readers.server.slot(copy_of=None if self.initial_copy else ORIGIN_SLOT)

    def _mirror(self, destination, *more):
        flags = ("--create-slot", "--snapshot", "--until", "now") if self.initial_copy else (
            "--until", self.readers.backlog.end)
        with self._slot():
            return timed(ours("spillway-mirror", self.readers.link, "--to", destination, *flags, *more),
                         self.readers.output)

    @contextlib.contextmanager
    def _checked_target(self):
        with self.target.database(published=False):
            self.target.sql(self.dump + "\ncheckpoint")
            yield
            expect(self.target.sql(FINGERPRINT) == self.readers.server.sql(FINGERPRINT), "the copy differs")

    def subscriber(self):
        """Its work is spread over the target's own processes, so only its wall time is known."""
        if self.initial_copy:
            done = "select bool_and(srsubstate in ('f', 's', 'r')) from pg_subscription_rel"
        else:
            done = f"select max(remote_lsn) >= '{self.readers.backlog.last_commit}' from pg_replication_origin_status"
        copy = str(self.initial_copy).lower()
        with self._checked_target(), self._slot():
            self.target.sql(f"create subscription {SLOT} connection '{self.readers.link.conninfo}' "
                            f"publication {PUBLICATION} with (enabled = false, binary = true, streaming = on, "
                            f"create_slot = {copy}, copy_data = {copy})")
            wait = f"do $$ begin while ({done}) is not true loop commit; perform pg_sleep(0.01); end loop; end $$"
            figures = timed([*psql(self.target.conninfo()), "-c", f"alter subscription {SLOT} enable", "-c", wait],
                            self.readers.output)
            self.target.sql(f"drop subscription {SLOT}")
        return {"wall": figures["wall"]}

    def postgres(self):
        with self._checked_target():
            return self._mirror(f"postgresql://postgres@127.0.0.1:{self.target.port}/{DATABASE}?sslmode=disable")

    def sqlite(self, *flags):
        path = self.readers.scratch / "mirror.db"
        figures = self._mirror(f"sqlite:{path}", *flags)
        with contextlib.closing(sqlite3.connect(path)) as database:
            expect_rows(database.execute("select count(*) from t").fetchone()[0], self.readers.backlog.rows)
        for file in path.parent.glob(path.name + "*"):
            file.unlink()
        return figures

    def kafka(self, *flags):
        with running([BUILD_DIR / "bin/bench_broker"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                     stderr=subprocess.DEVNULL) as broker:
            figures = self._mirror("kafka://" + broker.stdout.readline().strip(), *flags)
            topics = dict(line.split() for line in broker.communicate()[0].splitlines())
        records = sum(int(count) for topic, count in topics.items() if topic.endswith(".t"))
        expect_rows(records, self.readers.backlog.rows)
        return figures
