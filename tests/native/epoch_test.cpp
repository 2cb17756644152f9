// Fences, post/start/complete/wait, locks and requests.

#include <array>
#include <chrono>
#include <numeric>
#include <thread>

#include "harness.hpp"

namespace plumb::test {
namespace {

// Long enough, mostly, for another rank to reach a call that blocks. No result depends on it.
void dawdle() { std::this_thread::sleep_for(std::chrono::milliseconds(5)); }

int read_int(const Exposed& window, int rank, std::int64_t byte) {
  int value = -1;
  MUST(plumb_fetch_and_op(window, rank, window.at(rank, byte), nullptr, &value, PLUMB_INT32,
                          PLUMB_NO_OP));
  MUST(plumb_flush(window, rank));
  return value;
}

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

ON_EACH_FLAVOR(Locks);

TEST_P(Locks, AWriterExcludesWritersAndReaders) {
  constexpr int kRounds = 40;
  const Exposed window(GetParam(), 64);
  for (int round = 0; round < 2 * kRounds; ++round) {
    const bool writing = (round + me) % 2 == 0;
    const bool all = !writing && round % 4 < 2;
    MUST(all ? plumb_lock_all(window, 0)
             : plumb_lock(window, 0, writing ? PLUMB_EXCLUSIVE : PLUMB_SHARED, 0));
    std::array<int, 2> twins{};
    MUST(plumb_get(window, 0, window.at(0, 0), twins.data(), sizeof twins));
    MUST(plumb_flush(window, 0));
    EXPECT_EQ(twins[0], twins[1]);
    const int next = twins[0] + 1;
    for (std::int64_t byte = 0; writing && byte < 8; byte += 4) {
      MUST(plumb_put(window, 0, window.at(0, byte), &next, sizeof next));
      MUST(plumb_flush(window, 0));
    }
    MUST(all ? plumb_unlock_all(window) : plumb_unlock(window, 0));
  }
  barrier();
  MUST(plumb_lock(window, 0, PLUMB_SHARED, PLUMB_NO_CHECK));
  EXPECT_EQ(read_int(window, 0, 4), kRounds * ranks);
  MUST(plumb_unlock(window, 0));
}

TEST_P(Locks, OneOnEachRankMayBeHeldAtOnce) {
  const Exposed window(GetParam(), 64);
  const int one = 1;
  for (int rank = 0; rank < ranks; ++rank) MUST(plumb_lock(window, rank, PLUMB_SHARED, 0));
  for (int rank = 0; rank < ranks; ++rank) {
    MUST(plumb_accumulate(window, rank, window.at(rank, 0), &one, 1, PLUMB_INT32, PLUMB_SUM));
  }
  MUST(plumb_flush_all(window));
  barrier();
  EXPECT_EQ(read_int(window, right, 0), ranks);
  for (int rank = 0; rank < ranks; ++rank) MUST(plumb_unlock(window, rank));
}

TEST_P(Locks, S20LockAllWaitsForAWriter) {
  const Exposed window(GetParam(), 64);
  const bool writer = me == ranks - 1;
  if (writer) {
    MUST(plumb_lock(window, 0, PLUMB_EXCLUSIVE, 0));
    read_int(window, 0, 0);  // A lock may be deferred until its first use.
  }
  barrier();
  if (writer) {
    dawdle();
    MUST(plumb_put(window, 0, window.at(0, 0), &ranks, sizeof ranks));
    MUST(plumb_unlock(window, 0));
  }
  MUST(plumb_lock_all(window, 0));
  EXPECT_EQ(read_int(window, 0, 0), ranks);
  MUST(plumb_unlock_all(window));
}

TEST_P(Locks, S20ReadersDoNotStarveAWriter) {
  const Exposed window(GetParam(), 64);
  if (me == ranks - 1) {
    dawdle();
    MUST(plumb_lock(window, 0, PLUMB_EXCLUSIVE, 0));
    MUST(plumb_put(window, 0, window.at(0, 0), &ranks, sizeof ranks));
    MUST(plumb_unlock(window, 0));
  }
  for (int seen = 0; seen != ranks;) {
    MUST(plumb_lock(window, 0, PLUMB_SHARED, 0));
    seen = read_int(window, 0, 0);
    std::this_thread::sleep_for(std::chrono::microseconds(100));  // So that the readers overlap.
    MUST(plumb_unlock(window, 0));
  }
}

// The first two ranks read and the others write, in the next two tests.
class ReaderTeam {
 public:
  ReaderTeam() { MUST(plumb_team_split(world, me < 2 ? 0 : -1, 0, &team_)); }
  ~ReaderTeam() { MUST(plumb_team_free(&team_)); }
  void meet() const { MUST(plumb_barrier(team_)); }

 private:
  plumb_team team_{};
};

void write_exclusively(const Exposed& window, int rank) {
  MUST(plumb_lock(window, rank, PLUMB_EXCLUSIVE, 0));
  MUST(plumb_put(window, rank, window.at(rank, 0), &me, sizeof me));
  MUST(plumb_unlock(window, rank));
}

TEST_P(Locks, S20AWaitingWriterDoesNotBlockAReaderForEver) {
  const Exposed window(GetParam(), 64);
  const ReaderTeam readers;
  const auto begin_reading = [&] {
    MUST(plumb_lock(window, 0, PLUMB_SHARED, 0));
    EXPECT_EQ(read_int(window, 0, 0), 0);
  };
  if (me == 0) begin_reading();
  barrier();
  if (me >= 2) return write_exclusively(window, 0);
  if (me == 1) {
    dawdle();
    begin_reading();
  }
  readers.meet();  // Rank 0 lets go only once rank 1 has come in past the writer.
  MUST(plumb_unlock(window, 0));
}

TEST_P(Locks, S20LockAllHoldersCrossWhileWritersWait) {
  const Exposed window(GetParam(), 64);
  const ReaderTeam readers;
  if (me < 2) {
    MUST(plumb_lock_all(window, 0));
    read_int(window, me, 0);
  }
  barrier();
  if (me >= 2) return write_exclusively(window, me % 2);
  dawdle();
  EXPECT_EQ(read_int(window, (1 - me) % ranks, 0), 0);
  readers.meet();
  MUST(plumb_unlock_all(window));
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
