// Fences, post/start/complete/wait and requests.

#include <array>
#include <numeric>
#include <thread>

#include "harness.hpp"

namespace plumb::test {
namespace {

ON_EACH_FLAVOR(Fence);

TEST_P(Fence, CompletesEveryKindOfOperation) {
  const Exposed window(GetParam(), 64);
  const int one = 1;
  MUST(plumb_fence(window, PLUMB_NO_PRECEDE));
  for (int round = 1; round <= 30; ++round) {
    const int value = 100 * round + me;
    MUST(plumb_put(window, right, window.at(right, 0), &value, sizeof value));
    MUST(plumb_accumulate(window, 0, window.at(0, 4), &one, 1, PLUMB_INT32, PLUMB_SUM));
    MUST(plumb_fence(window, PLUMB_NO_STORE | PLUMB_NO_PUT));
    EXPECT_EQ(window.load<int>(0), 100 * round + left);
    int total = 0;
    MUST(plumb_get(window, 0, window.at(0, 4), &total, sizeof total));
    MUST(plumb_fence(window, round == 30 ? PLUMB_NO_SUCCEED : 0));
    EXPECT_EQ(total, round * ranks);
  }
}

TEST_P(Fence, AnyEpochMayFollowAPlainOne) {
  const Exposed window(GetParam(), 64);
  MUST(plumb_fence(window, 0));
  MUST(plumb_lock(window, right, PLUMB_EXCLUSIVE, 0));
  MUST(plumb_put(window, right, window.at(right, 0), &me, sizeof me));
  MUST(plumb_unlock(window, right));
  MUST(plumb_fence(window, 0));
  MUST(plumb_post(window, &left, 1, 0));
  MUST(plumb_start(window, &right, 1, 0));
  MUST(plumb_put(window, right, window.at(right, 4), &ranks, sizeof ranks));
  MUST(plumb_complete(window));
  MUST(plumb_wait(window));
  MUST(plumb_fence(window, 0));
  EXPECT_EQ(window.load<int>(0), left);
  EXPECT_EQ(window.load<int>(4), ranks);
}

ON_EACH_FLAVOR(Neighbors);

TEST_P(Neighbors, NoAccessComesBeforeItsPost) {
  const Exposed window(GetParam(), 64);
  for (int round = 1; round <= 40; ++round) {
    if (round % 20 == me) dawdle();
    window.store(0, round);
    window.store(4, 0);
    int seen = 0;
    MUST(plumb_post(window, &left, 1, 0));
    MUST(plumb_start(window, &right, 1, 0));
    MUST(plumb_get(window, right, window.at(right, 0), &seen, sizeof seen));
    MUST(plumb_put(window, right, window.at(right, 4), &round, sizeof round));
    MUST(plumb_complete(window));
    if (round % 2 == 0) MUST(plumb_wait(window));
    for (bool done = round % 2 == 0; !done; std::this_thread::yield())
      MUST(plumb_test(window, &done));
    EXPECT_EQ(seen, round);
    EXPECT_EQ(window.load<int>(4), round);
  }
}

TEST_P(Neighbors, AnExposureEndsOnlyWhenEveryOriginHasCompleted) {
  const Exposed window(GetParam(), 64);
  std::vector<int> everyone(ranks);
  std::iota(everyone.rbegin(), everyone.rend(), 0);
  const int one = 1;
  MUST(plumb_post(window, everyone.data(), ranks, PLUMB_NO_CHECK | PLUMB_NO_STORE));
  barrier();
  MUST(plumb_start(window, everyone.data(), ranks, PLUMB_NO_CHECK));
  MUST(plumb_accumulate(window, 0, window.at(0, 0), &one, 1, PLUMB_INT32, PLUMB_SUM));
  if (me != ranks - 1) MUST(plumb_complete(window));
  bool done = true;
  MUST(plumb_test(window, &done));
  EXPECT_FALSE(done);
  barrier();
  if (me == ranks - 1) MUST(plumb_complete(window));
  MUST(plumb_wait(window));
  EXPECT_EQ(window.load<int>(0), me == 0 ? ranks : 0);

  MUST(plumb_post(window, nullptr, 0, 0));
  MUST(plumb_wait(window));
}

ON_EACH_FLAVOR(Requests);

TEST_P(Requests, CompletionMeansThatTheDataIsThere) {
  constexpr std::int64_t kPiece = 70'001;
  constexpr std::int64_t kPieces = 8;
  const Locked window(GetParam(), kPieces * kPiece);
  window.fill(pattern(kPieces * kPiece, me));
  const Data rights = pattern(kPieces * kPiece, right);

  Data result(rights.size());
  std::array<plumb_request, kPieces> requests{};
  const plumb_layout piece = plumb_contiguous(kPiece, PLUMB_BYTE);
  for (std::int64_t i = 0; i < kPieces; ++i) {
    const std::int64_t offset = window.at(right, i * kPiece);
    MUST(i % 4 < 2
             ? plumb_get_layout(window, right, offset, piece, &result[i * kPiece], piece,
                                &requests[i])
             : plumb_get_accumulate_layout(window, right, offset, piece, nullptr, {},
                                           &result[i * kPiece], piece, PLUMB_NO_OP, &requests[i]));
  }
  for (const std::int64_t i : {1, 0, 2, 7, 3, 6, 5, 4}) {
    if (i % 2 == 0) MUST(plumb_request_wait(&requests[i]));
    for (bool done = false; !done; std::this_thread::yield())
      MUST(plumb_request_test(&requests[i], &done));
    EXPECT_EQ(std::memcmp(&result[i * kPiece], &rights[i * kPiece], kPiece), 0) << i;
    EXPECT_EQ(requests[i].id[0], 0U);
  }
}

TEST_P(Requests, CompletionReleasesTheSource) {
  constexpr std::int64_t kBytes = 300'000;
  const Locked window(GetParam(), kBytes);
  const plumb_layout all = plumb_contiguous(kBytes, PLUMB_BYTE);
  plumb_request request{};
  Data source = pattern(kBytes, me);
  MUST(plumb_put_layout(window, right, window.at(right, 0), all, source.data(), all, &request));
  MUST(plumb_request_wait(&request));
  source.assign(kBytes, 1);
  window.settle();
  EXPECT_TRUE(same_bytes(window.base(), pattern(kBytes, left)));
  window.settle();

  source = pattern(kBytes, me);
  MUST(plumb_accumulate_layout(window, right, window.at(right, 0), all, source.data(), all,
                               PLUMB_BXOR, &request));
  MUST(plumb_request_wait(&request));
  source.assign(kBytes, 1);
  window.settle();
  EXPECT_TRUE(same_bytes(window.base(), Data(kBytes)));
}

TEST_P(Requests, NeedALockAndOutliveIt) {
  const Exposed window(GetParam(), 64);
  window.store(4, me);
  const plumb_layout one = plumb_contiguous(1, PLUMB_INT32);
  plumb_request request{};
  int value = -1;
  MUST(plumb_fence(window, 0));
  REFUSED(plumb_get_layout(window, right, window.at(right, 4), one, &value, one, &request),
          PLUMB_ERR_SYNC);
  MUST(plumb_lock(window, right, PLUMB_SHARED, 0));
  MUST(plumb_get_layout(window, right, window.at(right, 4), one, &value, one, &request));
  MUST(plumb_unlock(window, right));
  bool done = false;
  MUST(plumb_request_test(&request, &done));
  EXPECT_TRUE(done);
  EXPECT_EQ(value, right);
}

}  // namespace
}  // namespace plumb::test
