#pragma once

#include "base/names.hpp"
#include "base/status.hpp"
#include "wire/address.hpp"

namespace plumb::core {

// This process's address, without any transport's entry.
EndpointAddress own_address(ProcessId process);

// Refuses two ranks that store data differently, naming both and the difference.
Status check_compatible(const Representation& first, int first_rank, const Representation& second,
                        int second_rank);

}  // namespace plumb::core
