#include <hwloc.h>

#include <climits>
#include <memory>

#include "tools/plumbrun/binding.hpp"
#include "tools/plumbrun/processes.hpp"

namespace plumb::run {
namespace {

using Topology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

core::Result<Topology> load_topology() {
  hwloc_topology_t handle = nullptr;
  if (hwloc_topology_init(&handle) != 0) return core::system_failure("hwloc_topology_init");
  Topology topology(handle, hwloc_topology_destroy);
  // By itself hwloc heeds the cgroup, but not the affinity that plumbrun inherited.
  constexpr unsigned long kFlags = HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                   HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING |
                                   HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
  if (hwloc_topology_set_flags(handle, kFlags) != 0 || hwloc_topology_load(handle) != 0) {
    return core::system_failure("hwloc cannot read this machine's layout");
  }
  return topology;
}

Processors processors_in(hwloc_const_cpuset_t set) {
  Processors processors;
  for (int id = hwloc_bitmap_first(set); id >= 0; id = hwloc_bitmap_next(set, id)) {
    processors.push_back(static_cast<unsigned>(id));
  }
  return processors;
}

void share_equally(hwloc_topology_t topology, std::vector<Processors>& plan) {
  hwloc_obj_t root = hwloc_get_root_obj(topology);
  std::vector<hwloc_cpuset_t> shares(plan.size());
  hwloc_distrib(topology, &root, 1, shares.data(), static_cast<unsigned>(shares.size()), INT_MAX,
                0);
  for (std::size_t rank = 0; rank < plan.size(); ++rank) {
    if (shares[rank] != nullptr) plan[rank] = processors_in(shares[rank]);
    hwloc_bitmap_free(shares[rank]);
  }
}

hwloc_obj_type_t unit_type(BindTo bind_to) {
  switch (bind_to) {
    case BindTo::core:
      return HWLOC_OBJ_CORE;
    case BindTo::numa:
      return HWLOC_OBJ_NUMANODE;
    case BindTo::socket:
      return HWLOC_OBJ_PACKAGE;
    default:
      return HWLOC_OBJ_PU;
  }
}

core::Status spread_over_units(hwloc_topology_t topology, hwloc_obj_type_t type,
                               std::vector<Processors>& plan) {
  std::vector<Processors> units;
  for (hwloc_obj_t unit = nullptr;
       (unit = hwloc_get_next_obj_by_type(topology, type, unit)) != nullptr;) {
    if (hwloc_bitmap_iszero(unit->cpuset) == 0) units.push_back(processors_in(unit->cpuset));
  }
  if (units.empty()) {
    return core::fail(core::Code::argument, "hwloc finds no {} here; try --bind-to hwthread",
                      hwloc_obj_type_string(type));
  }
  for (std::size_t rank = 0; rank < plan.size(); ++rank) {
    plan[rank] = units[rank * units.size() / plan.size()];
  }
  return {};
}

}  // namespace

core::Result<std::vector<Processors>> plan_binding(BindTo bind_to, int ranks) {
  std::vector<Processors> plan(static_cast<std::size_t>(ranks));
  const bool automatic = bind_to == BindTo::automatic;
  if (bind_to == BindTo::none || (automatic && (ranks == 1 || ranks > usable_processors()))) {
    return plan;
  }
  const auto topology = load_topology();
  if (automatic) {
    if (topology.ok()) share_equally(topology->get(), plan);
    return plan;
  }
  PLUMB_TRY(topology);
  PLUMB_TRY(spread_over_units(topology->get(), unit_type(bind_to), plan));
  return plan;
}

}  // namespace plumb::run
