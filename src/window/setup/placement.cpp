#include "window/setup/placement.hpp"

#include <algorithm>

#include "base/settings.hpp"

namespace plumb::core {

Placement place_segments(std::span<const SegmentRequest> requests, bool contiguous,
                         NodeBlock::Signals signals) {
  Placement placement{.bytes = NodeBlock::control_bytes(requests.size(), signals),
                      .alignment = default_alignment(),
                      .segment_offsets = {}};
  for (const SegmentRequest& request : requests) {
    placement.alignment = std::max(placement.alignment, request.alignment);
  }
  if (contiguous) placement.bytes = placement.alignment.round_up(placement.bytes);
  for (const SegmentRequest& request : requests) {
    if (!contiguous) {
      placement.bytes = std::max(request.alignment, default_alignment()).round_up(placement.bytes);
    }
    placement.segment_offsets.push_back(placement.bytes);
    placement.bytes += request.bytes;
  }
  // So that even an empty last segment starts inside the mapping.
  placement.bytes += requests.back().bytes == 0 ? 1 : 0;
  return placement;
}

}  // namespace plumb::core
