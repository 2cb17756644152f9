// Synchronisation: its assertions, its refusals, and how it gets on with the host's traffic.

#include <array>

#include "harness/refusal.hpp"

namespace mpitest {
namespace {

// Every combination of the bits in `mask`.
std::vector<int> subsets(int mask) {
  std::vector<int> all{0};
  for (int subset = mask; subset != 0; subset = (subset - 1) & mask) all.push_back(subset);
  return all;
}

// An assertion that need not be collective is made by some ranks only.
WINDOW_TEST(Epoch, EveryAssertionOfFence, 3, kEveryFlavor) {
  const Window window(job, ints({0, 50 + job.rank}), int_cells());
  MPI_Win win = window.handle();
  int value = 0;
  for (const int opening : subsets(MPI_MODE_NOPRECEDE | MPI_MODE_NOSTORE)) {
    for (const int closing : subsets(MPI_MODE_NOSUCCEED | MPI_MODE_NOSTORE | MPI_MODE_NOPUT)) {
      constexpr int kCollective = MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED;
      const int mine = job.rank == 1 ? kCollective : ~0;
      ++value;
      MPI_Win_fence(opening & mine, win);
      window.put(value, job.next());
      MPI_Win_fence(closing & mine, win);
      ASSERT_EQ(load<int>(window.base()), value) << opening << ", " << closing;

      int received = 0;
      MPI_Win_fence((opening | MPI_MODE_NOPUT) & mine, win);
      window.get(received, job.next(), 1);
      MPI_Win_fence(closing & mine, win);
      ASSERT_EQ(received, 50 + job.next()) << opening << ", " << closing;
    }
  }
}

WINDOW_TEST(Epoch, EveryAssertionOfPostAndStart, 3, kEveryFlavor) {
  const Window window(job, ints({0, 50 + job.rank}), int_cells());
  MPI_Win win = window.handle();
  const Group origin(job, {job.previous()});
  const Group target(job, {job.next()});
  int value = 0;
  for (const int assertions : subsets(MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT)) {
    const bool puts = (assertions & MPI_MODE_NOPUT) == 0;
    int received = 0;
    value += puts ? 1 : 0;
    MPI_Win_post(origin.handle(), assertions, win);
    if ((assertions & MPI_MODE_NOCHECK) != 0) job.barrier();
    MPI_Win_start(target.handle(), assertions & MPI_MODE_NOCHECK, win);
    if (puts) window.put(value, job.next());
    window.get(received, job.next(), 1);
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    ASSERT_EQ(load<int>(window.base()), value) << assertions;
    ASSERT_EQ(received, 50 + job.next()) << assertions;
  }
}

WINDOW_TEST(Epoch, LocksThatAssertNoConflict, 3, kEveryFlavor) {
  const Window window(job, ints({0}), int_cells());
  const int one = 1;
  for (const int kind : {MPI_LOCK_SHARED, MPI_LOCK_EXCLUSIVE}) {
    MPI_Win_lock(kind, job.next(), MPI_MODE_NOCHECK, window.handle());
    window.add(one, job.next());
    MPI_Win_unlock(job.next(), window.handle());
  }
  job.barrier();
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window.handle());
  for (int rank = 0; rank < job.size; ++rank) window.add(one, rank);
  MPI_Win_unlock_all(window.handle());
  // Takes a real lock, which a miscounted release would block.
  EXPECT_TRUE(window.holds(ints({2 + job.size})));
}

WINDOW_TEST(Epoch, GroupsInAnyOrderWithOneselfOrEmpty, 4, kEveryFlavor) {
  const Window window(job, ints({0, 0, 0, 0}), int_cells());
  MPI_Win win = window.handle();
  const int mark = 10 + job.rank;
  // Ranks 3, 0 and 1 write to ranks 2 and 0. Rank 1's write is empty.
  const bool is_target = job.rank % 2 == 0;
  const bool is_origin = job.rank != 2;
  MPI_Win_post(Group(job, is_target ? std::vector{3, 0, 1} : std::vector<int>{}).handle(), 0, win);
  MPI_Win_start(Group(job, is_origin ? std::vector{2, 0} : std::vector<int>{}).handle(), 0, win);
  for (const int target : {0, 2}) {
    if (is_origin && job.rank != 1) window.put(mark, target, job.rank);
  }
  MPI_Win_complete(win);
  MPI_Win_wait(win);
  EXPECT_TRUE(same_bytes({window.base(), window.base() + 16},
                         is_target ? ints({10, 0, 0, 13}) : ints({0, 0, 0, 0})));
}

WINDOW_TEST(Epoch, AnExclusiveLockGuardsAReadAndAWrite, 4, kEveryFlavor) {
  constexpr int kRounds = 50;
  const Window window(job, ints({0}), int_cells());
  for (int round = 0; round < kRounds; ++round) {
    int count = 0;
    const Lock lock(window, MPI_LOCK_EXCLUSIVE, 0);
    window.get(count, 0);
    MPI_Win_flush(0, window.handle());
    window.put(++count, 0);
  }
  EXPECT_TRUE(window.holds(ints({job.rank == 0 ? job.size * kRounds : 0})));
}

WINDOW_TEST(Epoch, LocalFlushesFreeTheBufferAndOthersDeliver, 3, kEveryFlavor) {
  constexpr int kBytes = 300000;
  const Window window(job, Bytes(kBytes));
  MPI_Win win = window.handle();
  const LockAll epoch(window);
  for (const bool all : {false, true}) {
    const Bytes sent = noise(kBytes, all ? 1 : 2);
    Bytes buffer = sent;
    MPI_Put(buffer.data(), kBytes, MPI_BYTE, job.next(), window.at(job.next()), kBytes, MPI_BYTE,
            win);
    all ? MPI_Win_flush_local_all(win) : MPI_Win_flush_local(job.next(), win);
    buffer.assign(kBytes, 0);
    all ? MPI_Win_flush_all(win) : MPI_Win_flush(job.next(), win);
    job.barrier();
    MPI_Win_sync(win);
    EXPECT_TRUE(same_bytes({window.base(), window.base() + kBytes}, sent));
    job.barrier();
  }
}

WINDOW_TEST(Epoch, AnyEpochMayFollowAPlainFence, 2, kEveryFlavor) {
  const Window window(job, ints({0}), int_cells());
  MPI_Win win = window.handle();
  const Group peer(job, {job.next()});
  const int one = 1;
  MPI_Win_fence(0, win);
  {
    const Lock lock(window, MPI_LOCK_SHARED, job.next());
    window.add(one, job.next());
  }
  job.barrier();
  MPI_Win_fence(0, win);
  MPI_Win_post(peer.handle(), 0, win);
  MPI_Win_start(peer.handle(), 0, win);
  window.add(one, job.next());
  MPI_Win_complete(win);
  MPI_Win_wait(win);
  MPI_Win_fence(0, win);
  window.add(one, job.next());
  MPI_Win_fence(0, win);
  EXPECT_EQ(load<int>(window.base()), 3);
}

// Rank 0 waits in plumb for rank 1, which first needs rank 0's host MPI to finish a long send.
WINDOW_TEST(Epoch, WaitsAndPollsDriveThePendingSend, 2, kEveryFlavor) {
  const Window window(job, ints({0}), int_cells());
  MPI_Win win = window.handle();
  const Group peer(job, {job.next()});
  // Strided, so that the receiver cannot copy it across by itself.
  const Type message(MPI_Type_vector, 20000, 4, 8, MPI_INT);
  std::vector<int> buffer(160000);
  const auto behind_a_send = [&](const std::function<void()>& synchronise) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (job.rank == 0) MPI_Isend(buffer.data(), 1, message.handle(), 1, 0, job.comm, &request);
    if (job.rank == 1) MPI_Irecv(buffer.data(), 1, message.handle(), 0, 0, job.comm, &request);
    if (job.rank == 1) wait_politely(request);
    synchronise();
    wait_politely(request);
  };
  const int one = 1;

  behind_a_send([&] { MPI_Win_fence(MPI_MODE_NOSUCCEED, win); });
  behind_a_send([&] {
    MPI_Win_post(peer.handle(), 0, win);
    MPI_Win_start(peer.handle(), 0, win);
    MPI_Win_complete(win);
    MPI_Win_wait(win);
  });
  behind_a_send([&] {
    const LockAll epoch(window);
    if (job.rank == 1) window.add(one, 0);
    while (job.rank == 0 && window.fetch(0) == 0) {
    }
  });
  EXPECT_TRUE(window.holds(ints({1 - job.rank})));
}

WINDOW_TEST(Epoch, CallsThatNeedAnotherEpochAreRefused, 2, kEveryFlavor) {
  const Window window(job, ints({0}), int_cells());
  MPI_Win win = window.handle();
  const int peer = job.next();
  int done = 0;
  EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_unlock_all(win));
  EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_wait(win));
  EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_test(win, &done));
  {
    const Lock lock(window, MPI_LOCK_SHARED, peer);
    EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
    EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_unlock(job.rank, win));
  }
  {
    const LockAll epoch(window);
    EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_lock_all(0, win));
    EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
  }
  job.barrier();
  MPI_Win_post(MPI_GROUP_EMPTY, 0, win);
  MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
  EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_post(MPI_GROUP_EMPTY, 0, win));
  if (kRefusesAsMpich) {
    EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
    EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
  }
  MPI_Win_complete(win);
  if (kRefusesAsMpich) {
    EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_complete(win));
  }
  MPI_Win_wait(win);

  const int mark = 7;
  MPI_Win_fence(0, win);
  window.put(mark, peer);
  EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_unlock(peer, win));
  MPI_Win_fence(0, win);
  EXPECT_TRUE(window.holds(ints({mark})));
}

WINDOW_TEST(Epoch, BadArgumentsAreRefused, 2, kEveryFlavor) {
  const Window window(job, ints({0}), int_cells());
  MPI_Win win = window.handle();
  EXPECT_REFUSED(window, MPI_ERR_LOCKTYPE, MPI_Win_lock(77, 0, 0, win));
  EXPECT_REFUSED(window, MPI_ERR_RANK, MPI_Win_lock(MPI_LOCK_SHARED, job.size, 0, win));
  constexpr int kNoSuchAssertion = 1 << 24;
  EXPECT_REFUSED(window, MPI_ERR_ASSERT, MPI_Win_lock(MPI_LOCK_SHARED, 0, kNoSuchAssertion, win));
  EXPECT_REFUSED(window, MPI_ERR_ASSERT, MPI_Win_lock_all(kNoSuchAssertion, win));
  EXPECT_REFUSED(window, MPI_ERR_ASSERT, MPI_Win_fence(kNoSuchAssertion, win));
  EXPECT_REFUSED(window, MPI_ERR_ASSERT, MPI_Win_post(MPI_GROUP_EMPTY, kNoSuchAssertion, win));
  EXPECT_REFUSED(window, MPI_ERR_ASSERT, MPI_Win_start(MPI_GROUP_EMPTY, kNoSuchAssertion, win));
  const Group stranger(Job(MPI_COMM_WORLD), {2});
  EXPECT_REFUSED(window, MPI_ERR_GROUP, MPI_Win_start(stranger.handle(), 0, win));
  EXPECT_TRUE(window.holds(ints({0})));
}

WINDOW_TEST(Epoch, UnderMpichOneRanksLockFailsTheFreeOnAll, 3, kEveryFlavor) {
  if (!kRefusesAsMpich) return;
  const Window window(job, ints({0}), int_cells());
  MPI_Win win = window.handle();
  const int mark = 7;
  if (job.rank == 1) MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
  EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_free(&win));
  ASSERT_TRUE(win == window.handle());
  if (job.rank == 1) {
    window.put(mark, 0);
    MPI_Win_unlock(0, win);
  }
  EXPECT_TRUE(window.holds(ints({job.rank == 0 ? mark : 0})));
}

}  // namespace
}  // namespace mpitest
