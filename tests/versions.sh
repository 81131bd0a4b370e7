#!/usr/bin/env bash
# Runs the integration tests on conda-forge's builds of PostgreSQL: 14 to 18, or the major versions given.
# Each is installed once, with micromamba, into SPILLWAY_POSTGRES_DIR/VERSION.
set -euo pipefail
source "$(dirname "$0")/../cmake/setup.sh"

(($#)) || set -- 14 15 16 17 18
for version in "$@"; do
  [[ $version =~ ^[1-9][0-9]$ ]] || die "\"$version\" is not a major version such as 18"
done

failed=()
for version in "$@"; do
  install_postgres "$version"
  PG_BINDIR=$postgres_bindir "$source_dir/tests/run.sh" --label-regex integration || failed+=("$version")
done
((${#failed[@]} == 0)) || die "failed on PostgreSQL ${failed[*]}"
echo "Passed on PostgreSQL $*"
