#!/usr/bin/env bash
# Shows Spillway at work on a throwaway PostgreSQL: live changes, then a transaction far larger than its window.
# Installs what is missing and builds first. The server and its files are gone afterwards.
set -euo pipefail
source "$(dirname "$0")/../cmake/setup.sh"

rows=300000
window=8MiB

# PostgreSQL refuses to run as root.
as_owner() {
  if ((EUID == 0)); then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

clean_up() {
  jobs -p | xargs --no-run-if-empty kill 2>/dev/null || true
  as_owner "$PG_BINDIR/pg_ctl" stop -D "$home/data" -m immediate &>/dev/null || true
  rm -rf "$home" "$work"
}

start_server() {
  ((EUID != 0)) || chown postgres "$home"
  as_owner "$PG_BINDIR/initdb" -D "$home/data" -A trust -U postgres -E UTF8 --locale=C --no-sync >/dev/null
  for port in $(shuf --input-range=12000-32000 --head-count=5); do
    dsn=postgresql://postgres@127.0.0.1:$port/postgres
    as_owner "$PG_BINDIR/pg_ctl" start -D "$home/data" -l "$home/log" \
      -o "-h 127.0.0.1 -p $port -k '' -c wal_level=logical -c fsync=off" &>/dev/null && return
  done
  die "PostgreSQL did not start: $(cat "$home/log")"
}

sql() {
  "$PG_BINDIR/psql" "$dsn" -XqAt -v ON_ERROR_STOP=1 -c "$1"
}

# start_tail OUTPUT [FLAG...]
start_tail() {
  "$build_dir/bin/spillway-tail" --dsn "$dsn" --slot demo --publication shop --checkpoint-file "$work/checkpoint" \
    --max-inflight-lag $window --spill-dir "$work/spill" "${@:2}" >"$1" 2>"$work/errors" &
  tail_pid=$!
}

finish_tail() {
  wait $tail_pid || die "spillway-tail failed: $(cat "$work/errors")"
}

# show SQL: runs one transaction, and prints the lines that it brings.
show() {
  echo -e "\nsql> $1"
  sql "$1"
  local line=
  until [[ $line == *'"op":"commit"'* ]]; do
    read -r -t 30 -u 3 line || die "nothing arrived. $(cat "$work/errors")"
    echo "     $line"
  done
}

show_live_changes() {
  echo -e "\n1. Committed changes arrive as they happen, and rolled-back ones never do."
  start_tail "$work/pipe"
  exec 3<"$work/pipe"
  show "insert into orders values (1, 'tea', 4.50), (2, 'cake', 12)"
  show "begin; update orders set price = 5 where id = 1; savepoint s; delete from orders; rollback to s; commit"
  show "delete from orders where id = 2"
  kill $tail_pid
  finish_tail
  exec 3<&-
}

# The kernel's view of the running program: its peak RSS, and the size of the files that it has open but unlinked.
watch_memory_and_spill() {
  local rss spill
  peak_rss=0 peak_spill=0
  while rss=$(grep -s VmHWM "/proc/$tail_pid/status" | tr -dc 0-9); do
    peak_rss=$((rss * 1024))
    spill=$( (find -L "/proc/$tail_pid/fd" -type f -links 0 -printf '%s+' 2>/dev/null || true) && echo 0)
    ((spill <= peak_spill)) || peak_spill=$((spill))
    sleep 0.02
  done
}

show_large_transaction() {
  local insert="insert into orders select g, repeat(md5(g::text), 32), g from generate_series(3, $((rows + 2))) g"
  echo -e "\n2. One transaction of $rows rows, 1 kB each, passes through a window of $window.\n\nsql> $insert"
  sql "$insert"
  start_tail "$work/pipe" --until now
  grep -c '"op":"insert"' "$work/pipe" >"$work/count" &
  watch_memory_and_spill
  finish_tail
  wait
  echo "     rows delivered:   $(cat "$work/count")"
  echo "     peak memory:      $((peak_rss >> 20)) MiB for the whole process"
  echo "     peak spill:       $((peak_spill >> 20)) MiB"
  echo "     spill files left: $(find "$work/spill" -type f | wc -l)"
  [[ $(cat "$work/count") == "$rows" ]] || die "$rows rows should have arrived"
}

set_up
configure -DSPILLWAY_BUILD_EXAMPLES=ON
build spillway-tail

home=$(mktemp -d) work=$(mktemp -d)
trap clean_up EXIT
mkfifo "$work/pipe"
start_server
sql "create table orders (id int primary key, item text, price numeric); create publication shop for table orders"
sql "select pg_create_logical_replication_slot('demo', 'pgoutput')" >/dev/null
echo -e "\nspillway-tail is reading the table orders from $dsn"
show_live_changes
show_large_transaction
