// What the target does with records that a correct origin never sends.

#include <gtest/gtest.h>

#include <limits>

#include "datatype/element.hpp"
#include "tests/wire/played_origin.hpp"

namespace plumb::core {
namespace {

using enum MessageKind;

constexpr std::uint64_t kEnd = PlayedOrigin::kWindowBytes;
constexpr std::int64_t kHuge = std::numeric_limits<std::int64_t>::max();

struct Request {
  const char* what;
  Code expected;
  MessageKind kind;
  std::uint64_t offset;  // Or the claimed number of runs.
  std::uint64_t bytes;
  std::size_t data_bytes;
  std::vector<WireRun> runs{};
  Element element = Element::int64;
  Op op = Op::sum;
};

void expect_outcome(PlayedOrigin& origin, std::uint64_t window, const Request& request) {
  SCOPED_TRACE(request.what);
  const ByteString payload = payload_of(request.runs, request.data_bytes);
  const auto flags = static_cast<std::uint8_t>(request.runs.empty() ? 0 : kScattered);
  const MessageHeader header{request.kind,
                             static_cast<std::uint8_t>(kAcknowledge | flags),
                             static_cast<std::uint8_t>(request.element),
                             static_cast<std::uint8_t>(request.op),
                             static_cast<std::uint32_t>(payload.size()),
                             window,
                             request.offset,
                             request.bytes};
  const auto before = std::pair(origin.plain_memory, origin.region_memory);
  const PlayedOrigin::Response response = origin.send(header, payload);
  EXPECT_EQ(response.refusal.code(), request.expected) << response.refusal.message();
  EXPECT_EQ(response.replies, 1);
  EXPECT_EQ(before != std::pair(origin.plain_memory, origin.region_memory),
            request.expected == Code::ok);
}

TEST(TargetChecks, EachBadRecordIsRefusedAnsweredAndChangesNothing) {
  const std::vector<Request> requests{
      {"the last bytes", Code::ok, put, kEnd - 8, 8, 8},
      {"backward runs", Code::ok, accumulate, 1, 16, 16, {{64, -64, 8, 2}}},
      {"bulk up to the end", Code::ok, put, 1, kEnd - 1, kEnd - 1},
      {"one byte past the end", Code::range, put, kEnd - 7, 8, 8},
      {"bulk past the end", Code::range, put, 1, kEnd, kEnd},
      {"a get past the end", Code::range, get, kEnd, 1, 0},
      {"an offset that wraps", Code::range, put, ~std::uint64_t{3}, 8, 8},
      {"an end that overflows", Code::range, get, kHuge, 8, 0},
      {"a length that overflows", Code::protocol, get, 8, ~std::uint64_t{0}, 0},
      {"no length", Code::protocol, get, 0, 0, 0},
      {"too little data", Code::protocol, put, 0, 16, 8},
      {"more bulk than claimed", Code::protocol, put, kEnd - 8, 8, kEnd},
      {"a good run, then a bad one", Code::range, put, 2, 16, 16, {{0, 0, 8, 1}, {-8, 0, 8, 1}}},
      {"a stride below the base", Code::range, put, 1, 16, 16, {{56, -64, 8, 2}}},
      {"a stride that overflows", Code::range, put, 1, 24, 24, {{0, kHuge, 8, 3}}},
      {"a run of 2^64 bytes", Code::protocol, get, 1, 8, 0, {{0, 0, ~0U, ~0U}}},
      {"an empty run", Code::protocol, put, 1, 8, 8, {{0, 8, 0, 1}}},
      {"more runs than payload", Code::protocol, get, 9, 8, 0, {{0, 0, 8, 1}}},
      {"a number of runs that overflows", Code::protocol, get, kHuge, 8, 0, {{0, 0, 8, 1}}},
      {"a misaligned element", Code::alignment, accumulate, 4, 8, 8},
      {"a misaligned stride", Code::alignment, accumulate, 1, 16, 16, {{0, 12, 8, 2}}},
      {"half an element", Code::protocol, accumulate, 0, 12, 12},
      {"an unknown type", Code::protocol, accumulate, 0, 8, 8, {}, Element{200}},
      {"an unknown operation", Code::protocol, accumulate, 0, 8, 8, {}, Element::int64, Op{200}},
      {"bits of a double", Code::protocol, accumulate, 0, 8, 8, {}, Element::float64, Op::bxor},
      {"a swap of two elements", Code::protocol, compare_and_swap, 0, 16, 32},
      {"a swap with no comparand", Code::protocol, compare_and_swap, 0, 8, 8},
      {"an unlock with no lock", Code::protocol, unlock, 0, 0, 0},
      {"a post from no rank", Code::protocol, post, 0, 2, 0},
  };
  for (const Request& request : requests) {
    PlayedOrigin origin;
    expect_outcome(origin, PlayedOrigin::kPlain, request);
  }
}

TEST(TargetChecks, AWindowThatWasJustFreedIsNotTouched) {
  PlayedOrigin origin;
  expect_outcome(origin, PlayedOrigin::kPlain, {"before", Code::ok, put, 0, 8, 8});
  origin.free_plain_window();
  expect_outcome(origin, PlayedOrigin::kPlain, {"small", Code::sync, put, 8, 8, 8});
  expect_outcome(origin, PlayedOrigin::kPlain, {"bulk", Code::sync, put, 0, kEnd, kEnd});
}

TEST(TargetChecks, ARegionIsTouchedOnlyWithinItsBoundsAndUntilItIsDetached) {
  PlayedOrigin origin;
  const std::uint64_t first = origin.region();
  expect_outcome(origin, PlayedOrigin::kDynamic, {"inside", Code::ok, put, first, 8, 8});
  expect_outcome(origin, PlayedOrigin::kDynamic, {"below", Code::range, put, first - 1, 16, 16});
  expect_outcome(origin, PlayedOrigin::kDynamic, {"past", Code::range, put, first + 1, kEnd, kEnd});
  ASSERT_TRUE(origin.detach_region());
  expect_outcome(origin, PlayedOrigin::kDynamic, {"detached", Code::range, put, first + 8, 8, 8});
}

TEST(TargetChecks, AnAnswerToNoRequestEndsTheTraffic) {
  PlayedOrigin origin;
  origin.send({.kind = reply}, {});
  EXPECT_TRUE(origin.is_cut_off());
}

}  // namespace
}  // namespace plumb::core
