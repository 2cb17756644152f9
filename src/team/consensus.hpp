#pragma once

#include <cstdint>
#include <span>

#include "base/bytes.hpp"
#include "base/status.hpp"

namespace plumb::core {

// What the ranks that were heard from have found: the failure of the lowest that has one, and the
// least of each value. Merging is idempotent, as dissemination needs.
class Consensus {
 public:
  // Works on `values` in place.
  Consensus(Status mine, int rank, std::span<std::uint64_t> values)
      : failure_(std::move(mine)), failed_rank_(rank), values_(values) {}

  // Empty for a plain barrier.
  ByteString encode() const;
  Status merge(int rank, ConstBytes theirs);

  // With the rank's number.
  Status failure() const;
  // Whether some rank has another number of values, and so is in another call.
  bool is_mixed() const { return mixed_; }

 private:
  Status failure_;
  int failed_rank_;
  bool mixed_ = false;
  std::span<std::uint64_t> values_;
};

}  // namespace plumb::core
