#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace plumb::core::ofi {

// As Linux writes it: "0000:3b:00.1".
using PciAddress = std::string;

// For each PCI device, the depth in hwloc's tree of the smallest part of the machine that holds
// both it and all of the processors. The whole machine has depth 0.
using Nearness = std::map<PciAddress, int>;

// Loads hwloc. Empty without it, or without processors.
Nearness nearness_of_devices(std::span<const unsigned> processors);

// Those that the calling thread may run on.
std::vector<unsigned> own_processors();

}  // namespace plumb::core::ofi
