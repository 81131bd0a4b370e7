# shellcheck shell=bash
# What the project's scripts share: installing Debian packages, building, and finding PostgreSQL. Source it from bash.

source_dir=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build_dir=${BUILD_DIR:-$source_dir/build}

build_packages=(g++ cmake make ninja-build pkgconf libpq-dev libfmt-dev libspdlog-dev libssl-dev libxxhash-dev
  libutfcpp-dev libcli11-dev libsqlite3-dev librdkafka-dev)
test_packages=(libgtest-dev libgmock-dev libbenchmark-dev git openssl dpkg-dev file)

die() {
  echo "$0: $*" >&2
  exit 1
}

# install_packages NAME...: installs those that are missing, and says which.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed. You need the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "there is no sudo here. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  # One unreachable source fails the update, although the others may have all that is needed.
  "${as_root[@]}" apt-get -qq update || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=120 install --no-install-recommends "${missing[@]}" >/dev/null
}

debian_postgres() {
  compgen -G '/usr/lib/postgresql/*/bin/postgres' | sort --version-sort | tail -n 1 || true
}

# set_up [PACKAGE...]: installs what the build needs, and exports PG_BINDIR. Its default is Debian's newest server.
set_up() {
  local server=()
  [[ -n $(debian_postgres) ]] || server=(postgresql)
  install_packages "${build_packages[@]}" "${server[@]}" "$@"
  export PG_BINDIR=${PG_BINDIR:-$(dirname "$(debian_postgres)")}
  [[ -x $PG_BINDIR/postgres ]] || die "there is no PostgreSQL server in $PG_BINDIR. Set PG_BINDIR to its bin directory."
}

# install_postgres VERSION: installs conda-forge's build of that server unless it is there, and sets postgres_bindir.
install_postgres() {
  # Root's servers run as the user postgres, who cannot read root's home.
  local cache=/var/cache prefix
  ((EUID == 0)) || cache=${XDG_CACHE_HOME:-$HOME/.cache}
  prefix=$(realpath --canonicalize-missing "${SPILLWAY_POSTGRES_DIR:-$cache/spillway-postgres}/$1")
  postgres_bindir=$prefix/bin
  [[ ! -x $postgres_bindir/postgres ]] || return 0
  command -v micromamba >/dev/null ||
    die "PostgreSQL $1 comes through micromamba, which Debian lacks. Install that, or put the server in $prefix"
  echo "Installing PostgreSQL $1 into $prefix"
  (umask 022 && micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "postgresql=$1")
}

# configure [CMAKE_OPTION...]
configure() {
  CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} cmake -S "$source_dir" -B "$build_dir" --log-level=WARNING "$@"
}

# build [TARGET...]
build() {
  cmake --build "$build_dir" --parallel "$(nproc)" --target "${@:-all}"
}

# run_tests [CTEST_OPTION...]. Tests mostly wait for their servers, so more run at once than there are cores.
run_tests() {
  ctest --test-dir "$build_dir" --output-on-failure --no-tests=error --parallel $(($(nproc) + 1)) "$@"
}
