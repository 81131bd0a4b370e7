"""What the server is made to do before a client reads it back."""

import contextlib
import dataclasses
from typing import Callable

from measure import expect, note
from server import PUBLICATION

ORIGIN_SLOT = "origin"
COLUMNS = "id bigint primary key, n int, amount numeric, at timestamptz, ref uuid, note text"
ROW = "g, g % 9973, g / 7.0, now(), md5(g::text)::uuid, 'note ' || md5(g::text)"
TABLE = f"create table t ({COLUMNS});"


def repeat(times, body):
    """`body` sees the round's number, from 0, as i."""
    return f"do $$ begin for i in 0..{times - 1} loop {body}; end loop; end $$;"


def in_commits(count, rows_each, statement):
    """`statement` reads the numbers of its rows from {rows}, as g."""
    rows = f"generate_series(i * {rows_each} + 1, least((i + 1) * {rows_each}, {count})) g"
    return repeat(-(-count // rows_each), statement.format(rows=rows) + "; commit")


def inserts(count, rows_each, row=ROW):
    return in_commits(count, rows_each, f"insert into t select {row} from {{rows}}")


def many_tables(count):
    return repeat(count, f"execute format('create table t%s ({COLUMNS})', i); commit")


@dataclasses.dataclass
class Workload:
    size: int  # At scale 1.
    prepare: Callable  # Called with the server and the size, before the slot exists.
    load: Callable  # Likewise, after.


def in_sql(size, prepare, load):
    return Workload(size, lambda server, count: server.sql(prepare(count)),
                    lambda server, count: server.sql(load(count)))


def _savepoints(count):
    """Each row has a savepoint of its own, and one in ten is rolled back."""
    return repeat(count, f"""
        begin
          insert into t select {ROW} from (select i) one (g);
          if i % 10 = 9 then raise exception 'undo'; end if;
        exception when raise_exception then null;
        end;
        if i % 1000 = 999 then commit; end if""")


def _spread_over_tables(count):
    statement = f"insert into t%s select {ROW.replace('%', '%%')} from generate_series($1 * 10, $1 * 10 + 9) g"
    return repeat(-(-count // 10), f"execute format($sql${statement}$sql$, i % 1000) using i; commit")


def _large_values(size, length):
    """A megabyte in each transaction."""
    table = "create table t (id bigint primary key, body text); alter table t alter body set storage external"
    row = f"g, repeat(md5(g::text), {length // 32})"
    return in_sql(size, lambda _: table, lambda count: inserts(count, 1_000_000 // length, row))


_WIDE_TABLE = "create table t (id bigint primary key" + "".join(f", c{n} int" for n in range(99)) + ")"
_WIDE_ROW = ", ".join(f"g + {n}" for n in range(100))
_FULL_TABLE = TABLE + "alter table t replica identity full;"

WORKLOADS = {
    "one-row": in_sql(200_000, lambda _: TABLE, lambda count: inserts(count, 1)),
    "500-row": in_sql(800_000, lambda _: TABLE, lambda count: inserts(count, 500)),
    "huge": in_sql(1_000_000, lambda _: TABLE, lambda count: inserts(count, count)),
    "pgbench": Workload(80_000, lambda server, _: server.pgbench("--initialize"),
                        lambda server, count: server.pgbench(f"--transactions={count}", "--protocol=prepared")),
    "full-updates": in_sql(400_000, lambda count: _FULL_TABLE + inserts(count, count),
                           lambda count: in_commits(count, 500, "update t set n = n + 1 from {rows} where id = g")),
    "100-columns": in_sql(150_000, lambda _: _WIDE_TABLE, lambda count: inserts(count, 500, _WIDE_ROW)),
    "100kB-values": _large_values(5_000, 100_000),
    "500kB-values": _large_values(1_000, 500_000),
    "1000-tables": in_sql(500_000, lambda _: many_tables(1000), _spread_over_tables),
    "savepoints": in_sql(300_000, lambda _: TABLE, _savepoints),
}


@dataclasses.dataclass
class Backlog:
    """What waits in ORIGIN_SLOT."""

    rows: int
    last_commit: str  # Where the last commit record ends.
    end: str  # A position a little past that.


def peek(slot, protocol="'proto_version', '1'"):
    options = f"'publication_names', '{PUBLICATION}', {protocol}"
    return f"pg_logical_slot_peek_binary_changes('{slot}', null, null, {options})"


def scaled(size, scale):
    return max(1, round(size * scale))


@contextlib.contextmanager
def backlog_of(name, server, scale, once_prepared=lambda: None):
    """Runs a workload in a new database. The server decodes it once, to count its rows and to warm the caches."""
    note(f"Loading {name}")
    workload = WORKLOADS[name]
    size = scaled(workload.size, scale)
    with server.database():
        workload.prepare(server, size)
        once_prepared()
        server.renew_slot(ORIGIN_SLOT)
        workload.load(server, size)
        rows, last_commit = server.sql("select count(*) filter (where chr(get_byte(data, 0)) in ('I', 'U', 'D')), "
                                       f"max(lsn) from {peek(ORIGIN_SLOT)}").split("|")
        expect(int(rows) >= size * 0.9, f"{name} made only {rows} rows")
        end = server.sql("create schema marks_the_end; checkpoint; select pg_current_wal_flush_lsn()")
        yield Backlog(int(rows), last_commit, end)
