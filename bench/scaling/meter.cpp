#include "meter.hpp"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/counters.hpp"
#include "base/futex.hpp"
#include "wire/codec.hpp"

namespace plumb::bench {
namespace {

using namespace core;

constexpr std::array<std::string_view, 6> kFields{"rounds",      "messages", "bytes",
                                                  "connections", "heap",     "microseconds"};

std::array<std::uint64_t, kFields.size()> readings() {
  const struct mallinfo2 heap = ::mallinfo2();
  const auto now = std::chrono::floor<std::chrono::microseconds>(Clock::now().time_since_epoch());
  return {Counters::total(Event::rounds),        Counters::total(Event::messages),
          Counters::total(Event::message_bytes), Counters::total(Event::connections),
          heap.uordblks + heap.hblkhd,           static_cast<std::uint64_t>(now.count())};
}

}  // namespace

// A rank answers its peers until all have done, and none starts before all have read their counts.
Status Meter::measure(std::string_view phase, const std::function<Status()>& work) {
  PLUMB_TRY(launcher_.all_gather({}));
  const auto before = readings();
  PLUMB_TRY(launcher_.all_gather({}));
  const std::uint64_t start = readings().back();
  PLUMB_TRY(work());
  const std::uint64_t end = readings().back();
  PLUMB_TRY(launcher_.all_gather({}));
  auto after = readings();
  after.back() = before.back() + end - start;
  for (std::size_t i = 0; i < kFields.size(); ++i) {
    PLUMB_TRY(report(phase, kFields[i], static_cast<std::int64_t>(after[i] - before[i])));
  }
  return {};
}

Status Meter::report(std::string_view phase, std::string_view field, std::int64_t mine) {
  std::int64_t highest = mine;
  std::int64_t sum = 0;
  PLUMB_TRY(launcher_.gather(WireWriter().put(mine).take(), Exchange::everybody,
                             [&](int /*rank*/, ConstBytes bytes) {
                               const auto theirs = WireReader(bytes).get<std::int64_t>();
                               highest = std::max(highest, theirs);
                               sum += theirs;
                             }));
  if (launcher_.rank() == 0) fmt::print("{} {} {} {}\n", phase, field, highest, sum);
  return {};
}

std::int64_t proportional_set_size() {
  std::ifstream figures("/proc/self/smaps_rollup");
  std::int64_t kibibytes = 0;
  for (std::string word; figures >> word && word != "Pss:";) {
  }
  figures >> kibibytes;
  return kibibytes * static_cast<std::int64_t>(kKiB);
}

}  // namespace plumb::bench
