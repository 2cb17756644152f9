#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/alignment.hpp"
#include "base/status.hpp"

namespace plumb::core {

struct SegmentWish {
  std::uint64_t bytes = 0;
  Alignment alignment;
};

// Where things lie in the memory that the ranks of one node share for a window: a NodeBarrier, each
// rank's Control and Notices, then each rank's segment. The offsets keep their alignment in any
// mapping that is aligned to `alignment`.
struct Placement {
  std::uint64_t bytes = 0;
  Alignment alignment;
  std::vector<std::uint64_t> segment_offsets;

  static std::uint64_t control_offset(std::size_t index, std::size_t window_ranks);
};

// Each wish has passed check_affordable(). Contiguous segments adjoin, and only the first is
// aligned.
Placement place_segments(std::span<const SegmentWish> wishes, bool contiguous,
                         std::size_t window_ranks);

}  // namespace plumb::core
