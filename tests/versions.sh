#!/usr/bin/env bash
# Runs the integration tests on conda-forge's builds of PostgreSQL: 14 to 18, or the major versions given.
# Each is installed once, with micromamba, into SPILLWAY_POSTGRES_DIR/VERSION.
set -euo pipefail
source "$(dirname "$0")/../cmake/setup.sh"

(($#)) || set -- 14 15 16 17 18
for version in "$@"; do
  [[ $version =~ ^[1-9][0-9]$ ]] || die "\"$version\" is not a major version such as 18"
done

# Root's servers run as the user postgres, who cannot read root's home.
if ((EUID == 0)); then cache=/var/cache; else cache=${XDG_CACHE_HOME:-$HOME/.cache}; fi
servers=$(realpath --canonicalize-missing "${SPILLWAY_POSTGRES_DIR:-$cache/spillway-postgres}")
umask 022

failed=()
for version in "$@"; do
  if [[ ! -x $servers/$version/bin/postgres ]]; then
    command -v micromamba >/dev/null || die "install micromamba, or put PostgreSQL $version in $servers/$version"
    echo "Installing PostgreSQL $version into $servers/$version"
    micromamba create --yes --quiet --prefix "$servers/$version" --channel conda-forge "postgresql=$version"
  fi
  PG_BINDIR=$servers/$version/bin "$source_dir/tests/run.sh" --label-regex integration || failed+=("$version")
done
((${#failed[@]} == 0)) || die "failed on PostgreSQL ${failed[*]}"
echo "Passed on PostgreSQL $*"
