# shellcheck shell=bash
# The Debian packages that the scripts need, and their installation.
# shellcheck disable=SC2034  # The scripts that source this file use the lists.

build_packages=(cmake ninja-build g++ pkg-config libfmt-dev libcli11-dev nlohmann-json3-dev)
demo_packages=("${build_packages[@]}" libdw-dev libhwloc-dev libopenmpi-dev openmpi-bin python3)
suite_packages=(
  "${demo_packages[@]}" libpmix-dev libfabric-dev libucx-dev libmpich-dev mpich
  libgtest-dev libgmock-dev librapidcheck-dev uidmap
)
full_suite_packages=(
  "${suite_packages[@]}" gfortran libcoarrays-openmpi-dev libcoarrays-mpich-dev
  nwchem-openmpi nwchem-mpich python3-mpi4py python3-numpy python3-matplotlib
  iproute2 util-linux hostname spin git dpkg-dev file valgrind
)
# The two packages conflict, and the tests take either.
[[ -e /usr/share/lmod/lmod/init/bash ]] || full_suite_packages+=(environment-modules)
guest_packages=(qemu-system-x86 busybox-static ibverbs-providers iproute2 kmod)
clang_packages=(clang libclang-rt-dev llvm)
lint_packages=(clang-format shellcheck flake8 mypy)

# Installs those of the named packages that are missing.
install_missing() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian; going on as if the equivalents of these were installed: $*"
    return
  fi
  local package missing=() as_root=()
  for package in $(printf '%s\n' "$@" | sort -u); do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing and there is no sudo. As root: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing missing packages: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" </dev/null >/dev/null
}
