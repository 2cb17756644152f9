#pragma once

#include <rdma/fi_domain.h>

#include <string_view>

#include "tests/fabrics/tally.hpp"

// The FI_MR_ modes of the demanding provider: local, virt_addr, allocated, prov_key, endpoint, raw.

namespace plumb::core::demanding {

std::string_view demand_list();
bool demands(std::string_view name);
void insist(bool holds, std::string_view complaint);

ProviderTally& tally();

int demanded_region_modes();
void take_over_regions(fid_domain& domain);

void check_buffer(iovec buffer, void* descriptor, std::uint64_t access);
// A region must not be closed while an operation uses it.
void count_use(void* descriptor, int change);
std::uint64_t key_on_the_wire(std::uint64_t key);

}  // namespace plumb::core::demanding
