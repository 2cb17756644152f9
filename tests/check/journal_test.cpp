#include "diagnosis/check/journal.hpp"

#include <gtest/gtest.h>

namespace plumb::core::race {
namespace {

// Threads take their serial numbers before the checker's lock.
TEST(Journal, CompletesEachFetchByItsRequestInWhateverOrderTheyWereEntered) {
  Journal journal;
  for (const std::uint64_t serial : {3, 1, 2}) {
    AccessRecord get;
    get.verb = Verb::get;
    get.place = static_cast<PlaceId>(serial);
    journal.open(get, serial, true);
  }
  journal.complete_fetch(0, 3, {30, 0, 0});
  journal.complete_fetch(0, 1, {10, 0, 0});

  const std::vector<AccessRecord> records = journal.testify();
  ASSERT_EQ(records.size(), 3U);
  for (const AccessRecord& get : records) {
    EXPECT_EQ(get.end.time, get.place == 2 ? kNever : Time{10} * get.place);
  }
  journal.clear();
}

}  // namespace
}  // namespace plumb::core::race
