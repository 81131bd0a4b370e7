#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests, each against a throwaway PostgreSQL.
# Usage: tests/run.sh [-DCMAKE_OPTION=VALUE...] [CTEST_OPTION...]
set -euo pipefail
source "$(dirname "$0")/../cmake/setup.sh"

options=()
while [[ ${1:-} == -D*=* ]]; do
  options+=("$1")
  shift
done

set_up "${test_packages[@]}"
configure -DSPILLWAY_BUILD_TESTS=ON "${options[@]}"
build
echo "Testing against $("$PG_BINDIR/postgres" --version)"
run_tests "$@"
