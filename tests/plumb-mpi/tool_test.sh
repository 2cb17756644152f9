#!/bin/bash
# plumb-mpi and the loading of one host's adapter. CMakeLists.txt gives the arguments.
# shellcheck disable=SC2016  # The inner shells expand their own variables.
set -u
host=$1 mpiexec=$2 tool=$3 adapter=$4 program=$5 module=$6 late_loader=$7 static_program=$8
other=$([[ $host == mpich ]] && echo openmpi || echo mpich)
other_adapter=${adapter/%$host.so/$other.so}
served='plumb stats: rank=0 puts=1 '
export PLUMB_STATS=1

# shellcheck source=tests/plumb-mpi/expect.sh
source "$(dirname "$0")/expect.sh"

# Copies the tool and this host's adapter into a new prefix, and prints the tool's path there.
copy_prefix() {
  local libraries
  libraries=$1/bin/$(realpath --relative-to="$(dirname "$tool")" "$(dirname "$adapter")")
  mkdir -p "$1/bin" "$libraries" && cp "$tool" "$1/bin" && cp "$adapter" "$libraries"
  echo "$1/bin/plumb-mpi"
}

# The command line.
expect 0 'mpirun -n 4 plumb-mpi' "$tool" --help
expect 0 'plumb-mpi 0.' "$tool" --version
expect 2 'no program is given' "$tool" --mpi "$host"
expect 2 'is not an option' "$tool" -n 2 true
expect 2 'openmpi,mpich' "$tool" --mpi lam true
expect 127 'is not in PATH' "$tool" plumb-no-such-program
expect 127 'cannot run' "$tool" --mpi "$host" "$scratch/absent"
expect 126 'cannot run' "$tool" --mpi "$host" "$scratch"
expect 0 '<--help><[a,b]><><a b><--><--mpi><$x>' \
  "$tool" "--mpi=${host^^}" -- printf '<%s>' --help '[a,b]' '' 'a b' -- --mpi '$x'
expect 0 'linked statically' "$tool" --mpi "$host" "$static_program"

# A process without MPI is unharmed, and reports nothing.
expect 7 '<>' "$tool" --mpi "$host" sh -c 'echo "<$(sh -c true 2>&1)>"; exit 7'

# The choice of adapter: the libraries, then the launcher, then PATH.
printf '#!/bin/sh\nexec "$@"\n' >"$scratch/a script"
chmod +x "$scratch/a script"
expect 0 "$served" "$mpiexec" -n 1 "$tool" "$program"
expect 0 "$served" "$mpiexec" -n 1 "$tool" "$scratch/a script" "$program"
expect 0 "$served" "$mpiexec" -n 1 "$tool" "$late_loader" "$module"
mkdir "$scratch/path" && ln -s "$mpiexec" "$scratch/path/mpiexec"
expect 0 "<$adapter>" env PATH="$scratch/path:$PATH" "$tool" sh -c 'echo "<$LD_PRELOAD>"'
if [[ -e $other_adapter ]]; then
  ln -s "$program" "$scratch/path/my program"
  cp /bin/true "$scratch/path/mpiexec.hydra"
  # With no launcher, and the other host's mpiexec in PATH, only the libraries point to this host.
  ln -sf "$([[ $host == mpich ]] && echo /bin/true || echo mpiexec.hydra)" "$scratch/path/mpiexec"
  expect 0 "$served" env PATH="$scratch/path:$PATH" "$tool" 'my program'
  expect 0 "" "$mpiexec" -n 1 "$tool" --mpi "$other" "$program"
  expect 0 "" "$mpiexec" -n 1 "$tool" --mpi "$other" "$late_loader" "$module"
  expect 0 "<$adapter>" "$tool" --mpi "$other" "$tool" --mpi "$host" sh -c 'echo "<$LD_PRELOAD>"'
fi

expect 0 "<libm.so.6:libdl.so.2:$adapter>" \
  env LD_PRELOAD='libm.so.6 libdl.so.2' "$tool" --mpi "$host" sh -c 'echo "<$LD_PRELOAD>"'

# Other prefixes.
moved=$(copy_prefix "$scratch/my prefix")
expect 0 "$served" "$mpiexec" -n 1 "$moved" "$program"
expect 0 "<libplumb_mpi_$host.so>" "$moved" sh -c 'echo "<$LD_PRELOAD>"'
expect 125 "libplumb_mpi_$other.so is missing" "$moved" --mpi "$other" true
expect 125 'move it to a path without' "$(copy_prefix "$scratch/a:b")" true

# The adapter exports only MPI's names and those of <plumb/mpi.h>, and needs none.
expect 0 ' T PMPI_Put' nm -D "$adapter"
expect 0 '<>' sh -c 'echo "<$(nm -D --defined-only "$0" | grep -Eiv " (p?mpir?_|plumb_mpi_|__asan_)")>"' "$adapter"
expect 0 '<>' sh -c 'echo "<$(nm -D --undefined-only "$0" | grep -i mpi)>"' "$adapter"

finish
