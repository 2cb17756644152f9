#!/bin/bash
# Usage: install_test.sh moved_prefix|debian_package|fetch_content BUILD_FOLDER
set -euxo pipefail

here=$(cd "$(dirname "$0")" && pwd)
root=${here%/tests/install}
build=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# says_ok PLUMBRUN PROGRAM
says_ok() {
  [[ $("$1" -n 2 "$2" | tail -n 1) == ok ]]
}

# builds_with_pkg_config PREFIX
builds_with_pkg_config() {
  PKG_CONFIG_PATH=$(dirname "$(find "$1" -name plumb.pc)")
  export PKG_CONFIG_PATH
  local flags libdir
  read -ra flags <<<"$(pkg-config --cflags --libs plumb)"
  libdir=$(pkg-config --variable=libdir plumb)
  cc -o shared_hello "$root/examples/hello.c" "${flags[@]}" -Wl,-rpath,"$libdir"
  says_ok "$1/bin/plumbrun" ./shared_hello

  read -ra flags <<<"$(pkg-config --cflags --libs --static plumb)"
  cc -o static_hello "$root/examples/hello.c" "${flags[@]/#-lplumb/-l:libplumb.a}"
  says_ok "$1/bin/plumbrun" ./static_hello
}

# adapts_both_hosts PREFIX
adapts_both_hosts() {
  local host
  for host in openmpi mpich; do
    "mpicc.$host" -o adapted "$here/adapted.c"
    PLUMB_STATS=1 "mpiexec.$host" -n 2 "$1/bin/plumb-mpi" ./adapted 2>stats
    [[ $(grep -c '^plumb stats: rank=[01] puts=1 ' stats) == 2 ]]
  done
}

# links_each_adapter PREFIX: by CMake and by pkg-config, in C and in Fortran.
links_each_adapter() {
  local host flags program
  for host in openmpi mpich; do
    cmake -S "$here/signalling" -B "$host" -G Ninja -DCMAKE_PREFIX_PATH="$1" -DHOST="$host" \
      -DCMAKE_C_COMPILER="mpicc.$host" -DSOURCE="$root/tests/mpi_signals/signals.c"
    cmake --build "$host"
    read -ra flags <<<"$(pkg-config --cflags --libs "plumb-mpi-$host")"
    "mpifort.$host" -o "$host/fortran" "$root/tests/abi/frozen_mpi.F90" "${flags[@]}" \
      -Wl,-rpath,"$(pkg-config --variable=libdir "plumb-mpi-$host")"
    for program in signalling fortran; do
      "mpiexec.$host" -n 2 "$host/$program"
    done
  done
}

# adapts_by_module PREFIX: through links to the module files, as in a site's own tree.
adapts_by_module() (
  set +ux
  local init=/usr/share/lmod/lmod/init/bash
  [[ -e $init ]] || init=/usr/share/modules/init/bash
  export HOME=$PWD
  # shellcheck source=/dev/null
  source "$init"
  mkdir -p site/plumb
  ln -s "$1"/share/modulefiles/plumb/* site/plumb
  module use "$PWD/site"
  for host in openmpi mpich; do
    "mpicc.$host" -o adapted "$here/adapted.c"
    module load "plumb/$host"
    [[ $LD_PRELOAD == "$1"/*/libplumb_mpi_$host.so && $(command -v plumb-info) == "$1"/* ]]
    PLUMB_STATS=1 "mpiexec.$host" -n 2 ./adapted 2>stats
    [[ $(grep -c '^plumb stats: rank=[01] puts=1 ' stats) == 2 ]]
    module unload plumb
    [[ -z $LD_PRELOAD ]]
  done
)

# follows_tutorial PREFIX: runs the tutorial's commands as they are printed, on its programs.
follows_tutorial() {
  local page=$root/docs/tutorial.md source
  for source in counter.c ring.cpp; do
    sed -n "\|^// $source\$|,/^\`/p" "$page" | sed '$d' >"$source"
  done
  # shellcheck disable=SC2016  # Markdown's fences.
  sed -n '/^```sh$/,/^```$/{/^`/d;p}' "$page" | sed "s|^PREFIX=[^ ]*|PREFIX=$1|" >commands
  env -u PKG_CONFIG_PATH -u LD_LIBRARY_PATH sh -e commands >printed
  grep -q '^3 heard from 2$' printed
}

moved_prefix() {
  cmake --install "$build" --prefix "$scratch/first" >/dev/null
  mv first moved
  local prefix=$scratch/moved program
  cp -r "$root/examples" .
  cmake -S examples -B build -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
  cmake --build build
  for program in hello halo hash_table queue wavefront; do
    says_ok "$prefix/bin/plumbrun" "build/$program"
  done
  builds_with_pkg_config "$prefix"
  adapts_both_hosts "$prefix"
  links_each_adapter "$prefix"
  adapts_by_module "$prefix"
  follows_tutorial "$prefix"

  # The plugins must come from the moved prefix.
  LD_DEBUG=files "$prefix/bin/plumb-info" >info 2>loaded
  [[ $(grep -cE '^  (ofi|ucx) +usable' info) == 2 ]]
  grep -q "file=$prefix/.*ofi" loaded

  for program in "$prefix"/bin/*; do
    "$program" --version
    [[ $("$program" --help) == *[Ee]xample* ]]
    [[ -s $prefix/share/man/man1/${program##*/}.1 ]]
  done
}

debian_package() {
  cpack --config "$build/CPackConfig.cmake" -G DEB -B "$scratch"
  local depends package
  depends=$(dpkg-deb --field plumb_*.deb Depends)
  for package in libc6 libstdc++6 libfmt libhwloc libfabric libucx; do
    [[ $depends == *"$package"* ]]
  done
  dpkg-deb --extract plumb_*.deb unpacked
  builds_with_pkg_config "$scratch/unpacked/usr"
}

# This is also the build with no optional dependency.
fetch_content() {
  mkdir repository
  tar -C "$root" --exclude=./build --exclude=./.git -c . | tar -C repository --no-same-owner -x
  git -C repository init -q -b main
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@localhost commit -qm "The working tree"

  cp -r "$here/fetching" .
  cmake -S fetching -B build -G Ninja -DREPOSITORY="file://$scratch/repository" \
    -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON -DPLUMB_WITH_MPI=OFF \
    -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON | tee configured
  [[ $(grep -c '^ *missing ' configured) == 6 ]]
  cmake --build build --target fetched_hello plumbrun
  [[ $(ls build/_deps/plumb-build) != *@(tests|examples|bench)* ]]
  says_ok build/_deps/plumb-build/bin/plumbrun build/fetched_hello
}

"$1"
