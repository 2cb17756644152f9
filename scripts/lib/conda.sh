# shellcheck shell=bash
# The version 5 hosts and the current fabric libraries, which Debian 12 lacks, from conda-forge. The
# preset `hosts` looks for them.

# install_conda_environment NAME PACKAGE...: does nothing if it was made of the same packages.
install_conda_environment() {
  local prefix=$PWD/build/conda/$1
  shift
  [[ -f $prefix/requested && $(<"$prefix/requested") == "$*" ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "The stage 'hosts' needs micromamba in PATH, to install $* from conda-forge" >&2
    return 1
  fi
  echo "Installing from conda-forge: $*"
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
  echo "$*" >"$prefix/requested"
}

install_conda_hosts() {
  install_conda_environment openmpi openmpi=5.0.11
  # Debian's gfortran cannot read the modules of this MPICH.
  install_conda_environment mpich mpich=5.0.2 gfortran=15
  # This libfabric has no headers, so the plugin is compiled with Debian's and only runs on it.
  install_conda_environment fabrics libfabric=2.6.0 ucx=1.22.0
}
