#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "base/status.hpp"

namespace plumb::core {

// A rank's contribution to a collective step: its bytes, or the failure that it met instead.
ByteString encode_contribution(const Result<ByteString>& mine);
// The bytes of all, or the failure of the lowest rank that has one, with that rank's number.
Result<std::vector<ByteString>> decode_contributions(std::vector<ByteString> all);

}  // namespace plumb::core
