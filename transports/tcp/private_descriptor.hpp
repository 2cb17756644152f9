#pragma once

#include <string_view>

#include "base/descriptor.hpp"

namespace plumb::core::tcp {

// A descriptor that a forked child does not share. A child that held a rank's sockets would keep
// its connections open after its death, and peers would wait for it for ever.
class PrivateDescriptor {
 public:
  PrivateDescriptor() = default;
  PrivateDescriptor(PrivateDescriptor&&) = default;
  PrivateDescriptor& operator=(PrivateDescriptor other) noexcept {
    std::swap(owned_, other.owned_);
    return *this;
  }
  ~PrivateDescriptor();

  // As Descriptor::from.
  static Result<PrivateDescriptor> from(int returned, std::string_view call);

  int get() const { return owned_.get(); }

 private:
  Descriptor owned_;
};

}  // namespace plumb::core::tcp
