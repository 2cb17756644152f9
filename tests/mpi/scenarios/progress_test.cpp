// Progress and active synchronisation. Each case ends only if the events come in the right order;
// none reads a clock.

#include <sched.h>
#include <unistd.h>

#include <array>
#include <atomic>

#include "harness/window.hpp"

namespace mpitest {
namespace {

constexpr int kLockedRounds = 1000;

void add_under_locks(const Window& window) {
  const int one = 1;
  for (int round = 0; round < kLockedRounds; ++round) {
    const Lock lock(window, MPI_LOCK_EXCLUSIVE, 1);
    window.add(one, 1);
  }
}

// A load that the compiler repeats.
int peek(const Window& window, int index) {
  void* const cells = window.base();
  return std::atomic_ref(static_cast<int*>(cells)[index]).load();
}

WINDOW_TEST(S18, TargetInABarrier, 2, kEveryFlavor) {
  const Window window(job, ints({0}), int_cells());
  if (job.rank == 0) add_under_locks(window);
  MPI_Barrier(job.comm);
  EXPECT_TRUE(window.holds(ints({job.rank * kLockedRounds})));
}

WINDOW_TEST(S18, TargetInAReceive, 2, kEveryFlavor) {
  const Window window(job, ints({0}), int_cells());
  if (job.rank == 0) {
    add_under_locks(window);
    MPI_Send(nullptr, 0, MPI_BYTE, 1, 0, job.comm);
  } else {
    MPI_Recv(nullptr, 0, MPI_BYTE, 0, 0, job.comm, MPI_STATUS_IGNORE);
  }
  EXPECT_TRUE(window.holds(ints({job.rank * kLockedRounds})));
}

// The target makes no MPI call from before the first round until the last one has returned.
WINDOW_TEST(S18, TargetComputingOutsideMpi, 2, kEveryFlavor) {
  const Window window(job, ints({0, 0}), int_cells());
  if (job.rank == 0) {
    job.await(1);
    add_under_locks(window);
    const int finished = 1;
    const Lock lock(window, MPI_LOCK_EXCLUSIVE, 1);
    window.add(finished, 1, 1);
  } else {
    job.notify(0);
    while (peek(window, 1) == 0) {
    }
    EXPECT_EQ(peek(window, 0), kLockedRounds);
  }
  EXPECT_TRUE(window.holds(ints({job.rank * kLockedRounds, job.rank})));
}

void poll_for_three(const Job& job, int (*poll)(const Window&)) {
  const Window window(job, ints({0}), int_cells());
  {
    const LockAll epoch(window);
    if (job.rank == 0) {
      for (int peer = 1; peer < job.size; ++peer) job.notify(peer);
      while (poll(window) < 3) {
      }
    } else {
      const int one = 1;
      job.await(0);
      window.add(one, 0);
      MPI_Win_flush(0, window.handle());
    }
  }
  EXPECT_TRUE(window.holds(ints({job.rank == 0 ? 3 : 0})));
}

WINDOW_TEST(S19, PollingByAtomics, 4, kEveryFlavor) {
  poll_for_three(job, [](const Window& window) { return window.fetch(0); });
}

WINDOW_TEST(S19, PollingBySyncAndLoads, 4, kEveryFlavor) {
  poll_for_three(job, [](const Window& window) {
    MPI_Win_sync(window.handle());
    return peek(window, 0);
  });
}

void read_each_posted_round(const Job& job, void (*end_exposure)(MPI_Win)) {
  const Window window(job, ints({0}), int_cells());
  const Group peer(job, {job.next()});
  MPI_Win_fence(0, window.handle());
  for (int round = 1; round <= 1000; ++round) {
    if (job.rank == 0) {
      int seen = 0;
      MPI_Win_start(peer.handle(), 0, window.handle());
      window.get(seen, 1);
      MPI_Win_complete(window.handle());
      ASSERT_EQ(seen, round);
    } else {
      // Late enough for the origin to be spinning, and now and then for it to be asleep.
      if (round % 100 == 1) usleep(1000);
      sched_yield();
      store(window.base(), round);
      MPI_Win_post(peer.handle(), 0, window.handle());
      end_exposure(window.handle());
    }
  }
}

WINDOW_TEST(S21, GetAwaitsALatePostEndedByWait, 2, kEveryFlavor) {
  read_each_posted_round(job, [](MPI_Win window) { MPI_Win_wait(window); });
}

WINDOW_TEST(S21, GetAwaitsALatePostEndedByTest, 2, kEveryFlavor) {
  read_each_posted_round(job, [](MPI_Win window) {
    for (int done = 0; done == 0; sched_yield()) MPI_Win_test(window, &done);
  });
}

// Every second int of the peer, into every third of `received`.
class StridedRequest {
 public:
  explicit StridedRequest(const Job& job)
      : peer_(job.next()), window_(job, noise(2 * kBytes, job.rank)), epoch_(window_) {}

  MPI_Request start() {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Rget(received_.data(), 1, every_third_.handle(), peer_, window_.at(peer_), 1,
             every_second_.handle(), window_.handle(), &request);
    return request;
  }

  testing::AssertionResult arrived() const {
    const Bytes source = noise(2 * kBytes, peer_);
    Bytes expected(3 * kBytes);
    for (std::size_t byte = 0; byte < kBytes; byte += sizeof(int)) {
      store(&expected[3 * byte], load<int>(&source[2 * byte]));
    }
    return same_bytes(received_, expected);
  }

 private:
  static constexpr int kCount = 5000;
  static constexpr std::size_t kBytes = kCount * sizeof(int);
  int peer_;
  Window window_;
  LockAll epoch_;
  Type every_second_{MPI_Type_vector, kCount, 1, 2, MPI_INT};
  Type every_third_{MPI_Type_vector, kCount, 1, 3, MPI_INT};
  Bytes received_ = Bytes(3 * kBytes);
};

WINDOW_TEST(S23, StridedDataIsThereAfterWait, 2, kEveryFlavor) {
  StridedRequest get(job);
  MPI_Request request = get.start();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_TRUE(get.arrived());
}

WINDOW_TEST(S23, TestallWithAReceiveNeitherBlocksNorEndsEarly, 2, kEveryFlavor) {
  StridedRequest get(job);
  int message = -1;
  std::array<MPI_Request, 2> requests{get.start(), MPI_REQUEST_NULL};
  std::array<MPI_Status, 2> statuses{};
  MPI_Irecv(&message, 1, MPI_INT, job.next(), 0, job.comm, &requests.at(1));
  int done = 0;
  // The message is sent only after this call has returned.
  MPI_Testall(2, requests.data(), &done, statuses.data());
  EXPECT_EQ(done, 0);
  job.barrier();
  MPI_Send(&job.rank, 1, MPI_INT, job.next(), 0, job.comm);
  for (; done == 0; sched_yield()) MPI_Testall(2, requests.data(), &done, statuses.data());
  EXPECT_TRUE(get.arrived());
  EXPECT_EQ(message, job.next());
}

}  // namespace
}  // namespace mpitest
