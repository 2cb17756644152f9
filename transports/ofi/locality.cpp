#include "transports/ofi/locality.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <memory>

#include "transports/ofi/optional_library.hpp"

#ifdef PLUMB_HAVE_HWLOC
#include <hwloc.h>
#endif

namespace plumb::core::ofi {

#ifdef PLUMB_HAVE_HWLOC

Nearness nearness_of_devices(std::span<const unsigned> processors) {
  OptionalLibrary hwloc("libhwloc.so.15");  // Every hwloc 2.
  const auto init = PLUMB_FIND_IN(hwloc, hwloc_topology_init);
  const auto destroy = PLUMB_FIND_IN(hwloc, hwloc_topology_destroy);
  const auto set_flags = PLUMB_FIND_IN(hwloc, hwloc_topology_set_flags);
  const auto set_filter = PLUMB_FIND_IN(hwloc, hwloc_topology_set_type_filter);
  const auto load = PLUMB_FIND_IN(hwloc, hwloc_topology_load);
  const auto object_at = PLUMB_FIND_IN(hwloc, hwloc_get_obj_by_depth);
  const auto is_set = PLUMB_FIND_IN(hwloc, hwloc_bitmap_isset);
  hwloc_topology_t handle = nullptr;
  if (processors.empty() || !hwloc.complete() || init(&handle) != 0) return {};
  const std::unique_ptr<hwloc_topology, decltype(destroy)> topology(handle, destroy);

  // A cgroup must not hide the part of the machine that a far NIC hangs on. Without the devices of
  // the operating system, hwloc starts no GPU's runtime.
  constexpr unsigned long kFlags =
      HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
  if (set_flags(handle, kFlags) != 0 ||
      set_filter(handle, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL) != 0 ||
      load(handle) != 0) {
    return {};
  }
  const auto holds_all = [&](const hwloc_obj& part) {
    return part.cpuset != nullptr &&
           std::all_of(processors.begin(), processors.end(),
                       [&](unsigned processor) { return is_set(part.cpuset, processor) != 0; });
  };
  Nearness nearness;
  for (const hwloc_obj* device = object_at(handle, HWLOC_TYPE_DEPTH_PCI_DEVICE, 0);
       device != nullptr; device = device->next_cousin) {
    const hwloc_obj* part = device;
    while (part->parent != nullptr && !holds_all(*part)) part = part->parent;
    const auto& pci = device->attr->pcidev;
    nearness[fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func)] =
        part->depth;
  }
  return nearness;
}

#else

Nearness nearness_of_devices(std::span<const unsigned> /*processors*/) { return {}; }

#endif

std::vector<unsigned> own_processors() {
  std::array<cpu_set_t, 8> sets{};  // Linux has at most 8192 processors.
  std::vector<unsigned> processors;
  if (::sched_getaffinity(0, sizeof sets, sets.data()) != 0) return processors;
  for (unsigned id = 0; id < sets.size() * CPU_SETSIZE; ++id) {
    if (CPU_ISSET(id % CPU_SETSIZE, &sets[id / CPU_SETSIZE])) processors.push_back(id);
  }
  return processors;
}

}  // namespace plumb::core::ofi
