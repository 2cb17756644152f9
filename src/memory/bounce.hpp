#pragma once

#include <cstddef>

#include "base/status.hpp"
#include "memory/segment.hpp"

namespace plumb::core {

inline constexpr std::size_t kBounceBytes = 512 * kKiB;

// Page-aligned room for copies that cannot use the program's memory as it lies. Made at first use.
class BounceBuffer {
 public:
  Result<Bytes> bytes() {
    if (memory_.data() == nullptr) {
      PLUMB_LET(made, Mapping::anonymous(kBounceBytes, page_alignment()));
      memory_ = std::move(made);
    }
    return Bytes(memory_.data(), kBounceBytes);
  }

 private:
  Mapping memory_;
};

}  // namespace plumb::core
