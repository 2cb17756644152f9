#include "diagnosis/audit.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace plumb::core {
namespace {

TEST(Audit, MergesByCallSiteAndPutsTheMostFrequentFirst) {
  const auto misaligned = [](std::uintptr_t site, std::string_view buffer, std::uint64_t address) {
    audit(Misalignment{place_of_instruction(pointer_to(site)), "accumulate", buffer, "double",
                       Alignment::found_in(address), Alignment::exactly<8>(), 80});
  };
  misaligned(0x10, "target", 4);
  std::thread other(misaligned, 0x20, "origin", 2);
  misaligned(0x20, "origin", 4);
  other.join();
  misaligned(0x20, "origin", 4);
  audit(TypeMismatch{place_of_instruction(pointer_to(0x30)), "put", "int64", "double"});
  audit(TypeMismatch{place_of_instruction(pointer_to(0x30)), "put", "int64", "double"});

  const std::vector<std::string> expected{
      "plumb audit: rank 3: accumulate at 0x20: origin (double) is aligned to 2, needs 8; 3 calls, "
      "240 bytes bounced; align the buffer to 8 bytes, with alignas or an aligned allocation",
      "plumb audit: rank 3: put at 0x30: origin is int64 but target is double; 2 calls; bytes are "
      "copied, not converted, so name the same type at both ends",
      "plumb audit: rank 3: accumulate at 0x10: target (double) is aligned to 4, needs 8; 1 call, "
      "80 bytes bounced; make the window's base and the displacement multiples of 8 bytes"};
  EXPECT_EQ(audit_lines(3), expected);
}

}  // namespace
}  // namespace plumb::core
