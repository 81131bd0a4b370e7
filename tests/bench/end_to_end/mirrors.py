"""Copying into another system: spillway-mirror, and PostgreSQL's own subscriber."""

import contextlib
import dataclasses
import os
import pathlib
import shutil
import sqlite3
import subprocess

from clients import Readers, expect_rows, ours
from measure import BUILD_DIR, expect, run, running, timed
from server import DATABASE, PUBLICATION, SLOT, Server, psql
from workloads import ORIGIN_SLOT

# The size and a hash of the contents of every table but the sink's own.
FINGERPRINT = r"""select format('select %L, count(*), sum(hashtext(r::text)) from %I r', tablename, tablename)
                  from pg_tables where schemaname = 'public' and tablename !~ 'spillway' order by tablename \gexec"""
# Gives a query for each table, which SQLite can run too: its size, and the sum of all its integers.
TOTALS_QUERIES = """select format('select count(*), coalesce(sum(cast(0 as bigint) + %s), 0) from %I;',
                                  string_agg(format('coalesce(%I, 0)', column_name), ' + '), table_name)
                    from information_schema.columns where table_schema = 'public' and data_type in ('integer', 'bigint')
                    group by table_name"""
COPY_FLAGS = ("--create-slot", "--snapshot", "--until", "now")


@dataclasses.dataclass
class Seeds:
    """What each target holds before a run: the source as it was before the backlog."""

    dump: str
    sqlite: pathlib.Path

    @staticmethod
    def of(server, link, scratch):
        path = scratch / "seed.db"
        path.unlink(missing_ok=True)
        with server.slot():
            run(ours("spillway-mirror", link, "--to", f"sqlite:{path}", *COPY_FLAGS))
        with contextlib.closing(sqlite3.connect(path)) as database:
            own_tables = "select name from sqlite_schema where type = 'table' and name like 'spillway%'"
            for table, in database.execute(own_tables).fetchall():
                database.execute(f"drop table {table}")
        return Seeds(server.dump(), path)


@dataclasses.dataclass
class Mirrors:
    readers: Readers
    target: Server
    seeds: Seeds
    initial_copy: bool = False

    def _slot(self):
        return self.readers.server.slot(copy_of=None if self.initial_copy else ORIGIN_SLOT)

    def _mirror(self, destination):
        flags = COPY_FLAGS if self.initial_copy else ("--until", self.readers.backlog.end)
        with self._slot():
            return timed(ours("spillway-mirror", self.readers.link, "--to", destination, *flags),
                         self.readers.output)

    @contextlib.contextmanager
    def _checked_target(self):
        with self.target.database(published=False):
            self.target.sql(self.seeds.dump + "\ncheckpoint")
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

    def sqlite(self):
        path = self.readers.scratch / "mirror.db"
        shutil.copy(self.seeds.sqlite, path)
        os.sync()  # Or the run would pay for writing the copy to disk.
        figures = self._mirror(f"sqlite:{path}")
        queries = self.readers.server.sql(TOTALS_QUERIES)
        with contextlib.closing(sqlite3.connect(path)) as database:
            totals = ["{}|{}".format(*database.execute(query).fetchone()) for query in queries.splitlines()]
        expect(totals and totals == self.readers.server.sql(queries).splitlines(), "the copy differs")
        for file in path.parent.glob(path.name + "*"):
            file.unlink()
        return figures

    def kafka(self):
        with running([BUILD_DIR / "bin/bench_broker"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                     stderr=subprocess.DEVNULL) as broker:
            figures = self._mirror("kafka://" + broker.stdout.readline().strip())
            topics = dict(line.split() for line in broker.communicate()[0].splitlines())
        records = sum(int(count) for topic, count in topics.items() if topic.startswith("public."))
        expect_rows(records, self.readers.backlog.rows)
        return figures
