#pragma once

#include "base/descriptor.hpp"
#include "memory/address_range.hpp"

namespace plumb::core {

// Makes threads that store to some pages wait, by a userfaultfd that nobody reads. Loads go on.
// After open(), no call writes any memory but its stack and errno.
class WriteGuard {
 public:
  // False before Linux 5.19, and where a container or an emulator lacks the call.
  bool open();

  // False if another userfaultfd has some of the pages.
  [[nodiscard]] bool enrol(AddressRange pages) const;
  // Of enrolled pages. It misses anonymous ones that were never read or written.
  [[nodiscard]] bool protect(AddressRange pages) const;
  // Once others have taken the place of protected pages: the stores go to those.
  void wake(AddressRange pages) const;
  // For enrolled pages that stay.
  void withdraw(AddressRange pages) const;

 private:
  Descriptor faults_;
};

}  // namespace plumb::core
