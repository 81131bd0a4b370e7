#!/usr/bin/env bash
# The end-to-end benchmark: installs what is missing, builds, measures and prints Markdown tables. See --help.
set -euo pipefail
source "$(dirname "$0")/../../cmake/setup.sh"

{
  set_up "${test_packages[@]}" python3 iproute2 vde-switch vde-wirefilter
  command -v npm >/dev/null || install_packages npm
  configure -DSPILLWAY_BUILD_TESTS=ON -DCMAKE_BUILD_TYPE=Release
  build end_to_end_programs
} >&2
BUILD_DIR=$build_dir exec python3 -B "$source_dir/tests/bench/end_to_end" "$@"
