#include "window/placement.hpp"

#include <algorithm>

#include "base/settings.hpp"
#include "window/control.hpp"

namespace plumb::core {

std::uint64_t Placement::control_offset(std::size_t index, std::size_t window_ranks) {
  return sizeof(NodeBarrier) +
         index * kLineAlignment.round_up(sizeof(Control) + window_ranks * sizeof(Notices));
}

Placement place_segments(std::span<const SegmentWish> wishes, bool contiguous,
                         std::size_t window_ranks) {
  Placement placement{.bytes = Placement::control_offset(wishes.size(), window_ranks),
                      .alignment = default_alignment(),
                      .segment_offsets = {}};
  for (const SegmentWish& wish : wishes) {
    placement.alignment = std::max(placement.alignment, wish.alignment);
  }
  if (contiguous) placement.bytes = placement.alignment.round_up(placement.bytes);
  for (const SegmentWish& wish : wishes) {
    if (!contiguous) {
      placement.bytes = std::max(wish.alignment, default_alignment()).round_up(placement.bytes);
    }
    placement.segment_offsets.push_back(placement.bytes);
    placement.bytes += wish.bytes;
  }
  // So that even an empty last segment starts inside the mapping.
  placement.bytes += wishes.back().bytes == 0 ? 1 : 0;
  return placement;
}

}  // namespace plumb::core
