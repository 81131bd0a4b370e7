"""A throwaway PostgreSQL with one database in use at a time."""

import contextlib
import os
import pathlib
import shutil
import socket
import tempfile

from measure import run, wait_until

PG_BINDIR = pathlib.Path(os.environ["PG_BINDIR"])
DATABASE, PUBLICATION, SLOT = "bench", "everything", "reader"
AS_OWNER = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"] if os.geteuid() == 0 else []
SETTINGS = {"wal_level": "logical", "fsync": "off", "autovacuum": "off", "max_wal_size": "32GB",
            "checkpoint_timeout": "1d", "ssl": "on",
            # A subscriber waits this long between two starts of a worker.
            "wal_retrieve_retry_interval": "10ms"}


class Server:
    def __init__(self, home):
        self.home = home
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        if AS_OWNER:
            shutil.chown(home, "postgres")
        self._as_owner(PG_BINDIR / "initdb", "-D", "data", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--locale=C",
                       "--no-sync")
        self._as_owner("openssl", "req", "-x509", "-noenc", "-subj", "/CN=localhost", "-keyout", "data/server.key",
                       "-out", "data/server.crt")
        with open(home / "data/postgresql.conf", "a") as conf:
            for name, value in {**SETTINGS, "port": self.port, "unix_socket_directories": home}.items():
                conf.write(f"{name} = '{value}'\n")
        with open(home / "data/pg_hba.conf", "a") as hba:
            hba.write("host all all samenet trust\n")

    def _as_owner(self, *command, inside=()):
        run([*inside, *AS_OWNER, *command], cwd=self.home)

    def start(self, address="127.0.0.1", inside=()):
        """`inside` is a command that runs its arguments in another network namespace."""
        self._as_owner(PG_BINDIR / "pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h {address}", inside=inside)

    def stop(self, mode="fast"):
        if (self.home / "data/postmaster.pid").exists():
            self._as_owner(PG_BINDIR / "pg_ctl", "stop", "-D", "data", "-m", mode)

    def conninfo(self, database=DATABASE):
        """Through the Unix socket, which every network namespace can reach."""
        return f"host={self.home} port={self.port} user=postgres dbname={database}"

    def sql(self, script, database=DATABASE):
        return run(psql(self.conninfo(database)), input=script)

    def pgbench(self, *arguments, **options):
        run([PG_BINDIR / "pgbench", "--no-vacuum", *arguments, self.conninfo()], **options)

    def dump(self, *arguments):
        return run([PG_BINDIR / "pg_dump", "--no-publications", *arguments, self.conninfo()])

    def await_slot(self, condition, complaint):
        """Waits until the slot's row of pg_replication_slots, if it has one, meets `condition`."""
        unmet = f"select 1 from pg_replication_slots where slot_name = '{SLOT}' and not ({condition})"
        wait_until(lambda: not self.sql(unmet), complaint)

    @contextlib.contextmanager
    def database(self, published=True):
        self.sql(f"create database {DATABASE}", "postgres")
        if published:
            self.sql(f"create publication {PUBLICATION} for all tables")
        yield
        self.sql(f"drop database {DATABASE} with (force); checkpoint", "postgres")

    @contextlib.contextmanager
    def slot(self, copy_of=None):
        """The slot for one run. It is a copy of another, or else left for the client to create."""
        if copy_of:
            self.sql(f"select pg_copy_logical_replication_slot('{copy_of}', '{SLOT}')")
        yield
        self.await_slot("not active", "the slot is still held")
        self._drop_slot(SLOT)

    def renew_slot(self, name):
        """Leaves a slot of this name with nothing to read."""
        self._drop_slot(name)
        self.sql(f"checkpoint; select pg_create_logical_replication_slot('{name}', 'pgoutput')")

    def _drop_slot(self, name):
        self.sql(f"select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = '{name}'")


def psql(conninfo):
    return [PG_BINDIR / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", conninfo]


@contextlib.contextmanager
def throwaway_server():
    with tempfile.TemporaryDirectory(prefix="spillway-bench-") as home:
        server = Server(pathlib.Path(home))
        try:
            server.start()
            yield server
        finally:
            server.stop("immediate")
