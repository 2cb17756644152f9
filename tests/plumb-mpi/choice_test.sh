#!/bin/bash
# Which adapter plumb-mpi preloads for a program, and when none. CMakeLists.txt gives the arguments.
# shellcheck disable=SC2016  # The inner shells expand their own variables.
set -u
cc=$1 tool=$2 for_openmpi=$3 for_mpich=$4 mpiexec=$5
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/plumb-mpi/expect.sh
source "$here/expect.sh"
cd "$scratch" || exit

# A prefix of its own, so that the test decides which adapters are installed.
libraries=$scratch/$(realpath --relative-to="$(dirname "$tool")/.." "$(dirname "$for_mpich")")
mkdir -p bin "$libraries" && cp "$tool" bin && ln -s "$for_openmpi" "$for_mpich" "$libraries"
tool=$scratch/bin/plumb-mpi
openmpi="<$libraries/libplumb_mpi_openmpi.so>"
mpich="<$libraries/libplumb_mpi_mpich.so>"
as_it_is=$'\n<>'

# link_to LIBRARY [SYMBOL...]: makes ./app, linked to a stub of that name with these further symbols.
link_to() {
  local symbols=("${@:2}")
  symbols=("${symbols[@]/#/-Wl,--defsym=}")
  "$cc" -shared -fPIC -o "$1" -Wl,-soname,"$1" "$here/stub_mpi.c" "${symbols[@]/%/=PMPI_Put}"
  "$cc" -o app "$here/show_preload.c" -DNAMED="${named:-MPI_Init}" "./$1" -Wl,-rpath,'$ORIGIN'
}

# The library decides, whatever the launcher is.
for library in libmpi.so.12 libmpi.so.0 libmpich.so.12 libmpi_cray.so.12 libmpi_gnu_91.so.12 \
  libmpi_nvidia.so.12 libmpich_gnu_82.so.3; do
  link_to "$library" MPIR_Dup_fn
  expect 0 "$mpich" env OMPI_COMM_WORLD_SIZE=1 "$tool" ./app
done
link_to libmpi.so.40 PMPI_Win_c2f
expect 0 "$openmpi" env PMI_FD=9 "$tool" ./app
mkdir links && ln -s ../app links/app
expect 0 "$openmpi" env PMI_FD=9 "$tool" links/app

# An ABI whose adapter is not installed, and then is.
link_to libmpi_abi.so.1 PMPI_Abi_get_version
expect 0 "libplumb_mpi_abi.so is missing; build plumb with -DPLUMB_MPICC_abi=WRAPPER$as_it_is" \
  "$tool" ./app
expect 125 'libplumb_mpi_abi.so is missing' "$tool" --mpi ABI ./app
ln -s "$for_mpich" "$libraries/libplumb_mpi_abi.so"
expect 0 "<$libraries/libplumb_mpi_abi.so>" "$tool" ./app

# Unknown ABIs: Open MPI 1.10 and 2, a draft of the standard one, and a stranger.
for library in libmpi.so.12 libmpi.so.20 libmpi_abi.so.0 libparallel.so; do
  link_to "$library" PMPI_Win_c2f PMPI_Abi_get_version
  expect 0 "does not know the ABI of $scratch/$library" "$tool" ./app
  expect 0 "$as_it_is" env PMI_FD=9 "$tool" ./app
done
expect 0 "$mpich" "$tool" --mpi mpich ./app
expect 125 'PLUMB_SERVE is true, but plumb cannot serve' env PLUMB_SERVE=' On' "$tool" ./app
expect 0 '[<>]' env PLUMB_SERVE=no sh -c 'echo "[$("$0" ./app 2>&1)]"' "$tool"
expect 0 'lines: 1' sh -c 'echo "lines: $("$@" 2>&1 | grep -c "without plumb")"' - \
  "$mpiexec" -n 3 "$tool" ./app

# A host with calls that the adapter lacks, and one with further calls that need no adapter.
for call in Put_c Win_set_num_notify; do
  link_to libmpi.so.40 PMPI_Win_c2f "PMPI_$call"
  if nm -D "$for_openmpi" | grep -q " PMPI_$call$"; then
    expect 0 "$openmpi" "$tool" ./app
  else
    expect 0 "its MPI has MPI_$call, which libplumb_mpi_openmpi.so does not" "$tool" ./app
    expect 0 "$as_it_is" "$tool" --mpi openmpi ./app
  fi
done
link_to libmpi.so.40 PMPI_Win_c2f PMPI_Win_toint PMPI_Get_count_c PMPI_Win_fence_f08
expect 0 "$openmpi" "$tool" ./app

# An extension counts only if the program calls it.
link_to libmpi.so.12 MPIR_Dup_fn MPIX_Put_notify
expect 0 "$mpich" "$tool" ./app
named=MPIX_Put_notify link_to libmpi.so.12 MPIR_Dup_fn MPIX_Put_notify
expect 0 "it calls MPIX_Put_notify, an extension that plumb lacks$as_it_is" "$tool" ./app

# A static MPI, in a dynamic program and in a static one.
for flag in -O0 -static; do
  "$cc" "$flag" -o app "$here/show_preload.c" "$here/stub_mpi.c"
  expect 0 "its MPI is linked statically; link it to the shared library$as_it_is" \
    env PMI_FD=9 "$tool" ./app
done

# No sign of any MPI.
printf '#!/bin/sh\necho "<$LD_PRELOAD>"\n' >script && chmod +x script
expect 0 "cannot tell which MPI it uses; give --mpi$as_it_is" env PATH=/nowhere "$tool" ./script

# A damaged program is the kernel's to refuse.
head -c 200 app >damaged && chmod +x damaged
expect 0 'same' sh -c '"$0" --mpi mpich ./damaged; a=$?; env ./damaged; [ $a = $? ] && echo same' "$tool"

finish
