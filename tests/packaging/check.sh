#!/usr/bin/env bash
# Uses Spillway from outside its tree, as its users do.
# Usage: check.sh installed|fetched|debian|documented BUILD_DIR
set -euxo pipefail

source_dir=$(realpath "$(dirname "$0")/../..")
build_dir=$(realpath "$2")
consumer=$source_dir/tests/packaging/consumer
components=(testing postgres sqlite kafka)
programs=(spillway-tail spillway-mirror)
CXX=${CXX:-c++}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# build_consumer NAME CMAKE_OPTION...
build_consumer() {
  cmake -S "$consumer" -B "$1" --no-warn-unused-cli "${@:2}"
  cmake --build "$1" --parallel "$(nproc)"
  [[ $("$1/consumer") == linked ]]
}

# use_prefix PREFIX
use_prefix() {
  # The core must do with SQLite and librdkafka out of sight.
  PKG_CONFIG_LIBDIR=$work build_consumer core -DCMAKE_PREFIX_PATH="$1" -DCMAKE_DISABLE_FIND_PACKAGE_SQLite3=ON
  build_consumer all -DCMAKE_PREFIX_PATH="$1" -DCOMPONENTS="$(IFS=';' && echo "${components[*]}")"

  PKG_CONFIG_PATH=$(find "$1" -name pkgconfig)
  export PKG_CONFIG_PATH
  local libdir flags
  libdir=$(pkg-config --variable=libdir spillway)
  read -ra flags < <(pkg-config --cflags spillway)
  "$CXX" -std=c++20 -c "$consumer/main.cpp" "${flags[@]}"
  for module in spillway "${components[@]/#/spillway-}"; do
    read -ra flags < <(pkg-config --libs "$module")
    "$CXX" main.o -o linked -Wl,--whole-archive "-l${module/-/_}" -Wl,--no-whole-archive "${flags[@]}"
    [[ $(LD_LIBRARY_PATH=$libdir ./linked) == linked ]]
  done
}

installed() {
  cmake --install "$build_dir" --prefix "$work/first"
  mv first moved
  use_prefix "$work/moved"
  for program in "${programs[@]}"; do "moved/bin/$program" --help; done

  if cmake -S "$consumer" -B refused -DCMAKE_PREFIX_PATH="$work/moved" -DCOMPONENTS=sqlite \
    -DCMAKE_DISABLE_FIND_PACKAGE_SQLite3=ON 2>refusal; then
    exit 1
  fi
  grep 'sqlite needs SQLite3' refusal
}

# This compiles the library again, so it covers the shared build too.
fetched() {
  git init --quiet --initial-branch=main repository
  cp -r "$source_dir"/{CMakeLists.txt,LICENSE,README.md,cmake,docs,examples,include,src,tests} repository
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit --quiet -m Snapshot
  build_consumer fetching -DURL="file://$work/repository" -DBUILD_SHARED_LIBS=ON -DSPILLWAY_INSTALL=ON \
    -DCMAKE_SHARED_LINKER_FLAGS=-Wl,--no-undefined -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON
  cmake --install fetching --prefix "$work/shared"
  rm -rf fetching
  readelf --dynamic shared/lib*/libspillway.so | grep -E 'soname: \[libspillway\.so\.[0-9]'
  use_prefix "$work/shared"
}

debian() {
  cpack --config "$build_dir/CPackConfig.cmake" -B "$work"
  dpkg-deb --field ./*.deb Depends >depends
  for package in libpq5 libpq-dev librdkafka1 libsqlite3-0; do grep -w "$package" depends; done
  dpkg-deb --extract ./*.deb root
  for program in "${programs[@]}"; do "root/usr/bin/$program" --help; done
  [[ -s root/usr/share/doc/spillway/docs/options.md ]]
  build_consumer core -DCMAKE_PREFIX_PATH="$work/root/usr"
}

# Every link between the documents, and every page that a comment cites, leads to a file and a heading.
check_links() (
  set +x
  cd "$source_dir"
  {
    grep -oP '[\w`]\]\(\K(?!http)[^)]+' ./*.md docs/*.md
    grep -rhoP 'docs/[a-z-]+\.md' include src examples tests | sed 's|^|./README.md:|'
  } | while IFS=':#' read -r page file heading; do
    [[ -z $file ]] || page=$(dirname "$page")/$file
    [[ -e $page ]] && { [[ -z $heading ]] || grep -qiE "^#+ ${heading//-/[ ,-]+}$" "$page"; } ||
      { echo "broken link to $page#$heading" >&2 && exit 1; }
  done
)

# Each C++ block of the documents is a translation unit. Errors point at the document's own lines.
documented() {
  check_links
  shopt -s nullglob
  awk '/^ *```/ { block = "" }
       block { print > block }
       /^ *```(cpp|c\+\+) *$/ { block = ++count ".cpp"; printf "#line %d \"%s\"\n", FNR + 1, FILENAME > block }' \
    "$source_dir"/*.md "$source_dir"/docs/*.md
  local flags
  read -ra flags < <(pkg-config --cflags spdlog libpq)
  printf '%s\n' ./*.cpp | xargs -n 1 -P "$(nproc)" \
    "$CXX" -std=c++20 -fsyntax-only -Wall -Wextra -Werror -I"$source_dir/include" "${flags[@]}"
}

"$1"
