# shellcheck shell=bash
# Debian's kernel, for tests/rdma/guest. The package is unpacked and not installed, since installing
# it would change what this machine boots.

guest_modules=(virtio_pci 9pnet_virtio 9p overlay dummy crc32_generic rdma_rxe rdma_ucm)

# fetch_guest_kernel FOLDER: leaves vmlinuz and modules/ there, unless it has them. The modules'
# names sort in the order of loading.
fetch_guest_kernel() (
  set -euo pipefail
  [[ ! -e $1/vmlinuz ]] || return 0
  PATH=$PATH:/usr/sbin:/sbin
  mkdir -p "$1/modules"
  folder=$(realpath "$1")
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"

  package=$(apt-cache show --no-all-versions linux-image-amd64 2>/dev/null |
    sed -n 's/^Depends:.*\(linux-image-[^ ,]*\).*/\1/p') || true
  echo "Downloading the guest's kernel, ${package:-linux-image-amd64}, into $folder"
  if [[ -z $package ]] || ! apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package"; then
    echo "apt cannot fetch Debian's linux-image-amd64. As root: apt-get update" >&2
    return 1
  fi
  dpkg-deb --extract ./*.deb .
  [[ -d lib ]] || ln -s usr/lib lib
  release=${package#linux-image-}
  depmod --basedir . "$release"
  modprobe --dirname . --set-version "$release" --config /dev/null --show-depends \
    --all "${guest_modules[@]}" >needed

  rm -f "$folder"/modules/*
  place=100
  while read -r action file _; do
    name=${file##*/}
    if [[ $action == insmod ]] && ! compgen -G "$folder/modules/???-$name" >/dev/null; then
      cp "$file" "$folder/modules/$((place++))-$name"
    fi
  done <needed
  # Last, since it marks the folder as complete.
  mv "boot/vmlinuz-$release" "$folder/vmlinuz"
)
