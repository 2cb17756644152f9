// A rank dies, stops or loses its connection, and nothing ends the job.

#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "tests/faults/workload.hpp"

namespace plumb::test {
namespace {

using namespace std::chrono_literals;

constexpr int kVictim = 1;
constexpr const char* kShortTimeout = "200ms";

void expect_victim_is_named(plumb_status status) { expect_loss_of(kVictim, status); }

// A window's worth of bytes whose last page kills the process that reads it.
const void* fatal_source() {
  auto* const memory = static_cast<char*>(
      ::mmap(nullptr, Cells::kBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const std::int64_t page = ::getpagesize();
  ::mprotect(memory + (Cells::kBytes - 1) / page * page, 1, PROT_NONE);
  std::signal(SIGSEGV, [](int) { Rank::die(); });
  return memory;
}

plumb_status add_ones(const Cells& cells, int target) {
  static const std::vector<std::int64_t> kOnes(Cells::kCells, 1);
  return plumb_accumulate(cells.window, target, 0, kOnes.data(), Cells::kCells, PLUMB_INT64,
                          PLUMB_SUM);
}

plumb_status add_ones_and_flush(const Cells& cells, int target) {
  const plumb_status issued = add_ones(cells, target);
  return issued != PLUMB_OK ? issued : plumb_flush(cells.window, target);
}

plumb_status get_and_flush(const Cells& cells, int target, std::vector<std::int64_t>& fetched) {
  const plumb_status issued = plumb_get(cells.window, target, 0, fetched.data(), Cells::kBytes);
  return issued != PLUMB_OK ? issued : plumb_flush(cells.window, target);
}

class Death : public EachTransportSet {
 protected:
  using Setup = std::function<void(Rank&, Cells&)>;
  using Pending = std::function<plumb_status(Rank&, Cells&)>;

  // On each flavor: all ranks run `setup`, the victim dies in or after `last_act`, and the others'
  // `pending` must fail.
  static void expect_survivors_told(const Setup& setup, const Setup& last_act,
                                    const Pending& pending) {
    for (const Flavor flavor : kFlavors) {
      SCOPED_TRACE(flavor == Flavor::allocated ? "allocated" : "created");
      run_job({.transports = GetParam(), .timeout = kShortTimeout, .deaths = 1}, [&](Rank& rank) {
        rank.join();
        Cells cells;
        MUST(cells.make(rank, flavor));
        if (setup) setup(rank, cells);
        rank.meet();
        if (rank.me == kVictim) {
          if (last_act) last_act(rank, cells);
          Rank::die();
        }
        expect_victim_is_named(pending(rank, cells));
      });
    }
  }

  static void lock_all(Rank& /*rank*/, Cells& cells) { MUST(plumb_lock_all(cells.window, 0)); }

  static void victim_locks_rank_0(Rank& rank, Cells& cells) {
    if (rank.me != kVictim) return;
    MUST(plumb_lock(cells.window, 0, PLUMB_EXCLUSIVE, 0));
    MUST(add_ones_and_flush(cells, 0));
  }

  // The victim may have left rank 0 usable. If so, the next collective call must fail.
  static plumb_status use_rank_0_after_the_death(Rank& rank, Cells& cells) {
    rank.await_end_of(kVictim);
    const plumb_status status = add_ones_and_flush(cells, 0);
    return status != PLUMB_OK ? status : plumb_barrier(rank.team);
  }
};

class DeathInSharedMemory : public Death {};

TEST_P(Death, AtEachStepOfStartUp) {
  const std::int64_t steps = run_job({.transports = GetParam()}, [](Rank& rank) {
                               int gathers = 0;
                               rank.after_each_gather = [&] { ++gathers; };
                               rank.join();
                               rank.report(gathers);
                             }).reported;
  ASSERT_GT(steps, 0);
  for (int step = 1; step <= steps; ++step) {
    SCOPED_TRACE(step);
    run_job({.transports = GetParam(), .timeout = kShortTimeout, .deaths = 1}, [&](Rank& rank) {
      int gathers = 0;
      rank.after_each_gather = [&] {
        if (++gathers == step && rank.me == kVictim) Rank::die();
      };
      const plumb_status status = rank.try_join();
      // Until the last gather, it is the caller's all-gather that meets the death.
      EXPECT_EQ(status, step < steps ? PLUMB_ERR_SYSTEM : PLUMB_ERR_PEER) << plumb_last_error();
    });
  }
}

TEST_P(Death, InABarrier) {
  expect_survivors_told({}, {}, [](Rank& rank, Cells&) { return plumb_barrier(rank.team); });
}

TEST_P(Death, InAWaitForASignal) {
  expect_survivors_told({}, {},
                        [](Rank&, Cells& cells) { return plumb_signal_wait(cells.window, 0, 1); });
}

TEST_P(Death, OfTheHolderOfALockThatIsTried) {
  expect_survivors_told(victim_locks_rank_0, {}, [](Rank&, Cells& cells) {
    plumb_status status = PLUMB_OK;
    for (bool acquired = false; status == PLUMB_OK && !acquired;) {
      status = plumb_try_lock(cells.window, 0, PLUMB_SHARED, 0, &acquired);
    }
    return status;
  });
}

TEST_P(Death, InAFence) {
  expect_survivors_told([](Rank&, Cells& cells) { MUST(plumb_fence(cells.window, 0)); }, {},
                        [](Rank&, Cells& cells) { return plumb_fence(cells.window, 0); });
}

TEST_P(Death, InWindowCreation) {
  expect_survivors_told({}, {},
                        [](Rank& rank, Cells&) { return Cells().make(rank, Flavor::allocated); });
}

TEST_P(Death, InWindowFree) {
  expect_survivors_told({}, {},
                        [](Rank&, Cells& cells) { return plumb_window_free(&cells.window); });
}

TEST_P(Death, BeforeItCompletesAnAccessEpoch) {
  expect_survivors_told({}, {}, [](Rank&, Cells& cells) {
    const plumb_status posted = plumb_post(cells.window, &kVictim, 1, 0);
    return posted != PLUMB_OK ? posted : plumb_wait(cells.window);
  });
}

TEST_P(Death, HoldingALock) {
  expect_survivors_told(victim_locks_rank_0, {}, [](Rank&, Cells& cells) {
    const plumb_status locked = plumb_lock(cells.window, 0, PLUMB_SHARED, 0);
    return locked != PLUMB_OK ? locked : add_ones_and_flush(cells, 0);
  });
}

// The put may wait to travel with the lock. Neither call may then claim to have delivered it.
TEST_P(Death, HoldingTheLockThatAPutWaitsFor) {
  expect_survivors_told(victim_locks_rank_0, {}, [](Rank&, Cells& cells) {
    const plumb_status locked = plumb_lock(cells.window, 0, PLUMB_SHARED, 0);
    if (locked != PLUMB_OK) return locked;
    EXPECT_EQ(plumb_put(cells.window, 0, 0, &kVictim, sizeof kVictim), PLUMB_OK);
    expect_victim_is_named(plumb_flush(cells.window, 0));
    return plumb_unlock(cells.window, 0);
  });
}

TEST_P(Death, AtSomeMomentOfItsTransfers) {
  expect_survivors_told(
      lock_all,
      [](Rank&, Cells& cells) {
        std::signal(SIGALRM, [](int) { Rank::die(); });
        ::ualarm(3000, 0);
        while (plumb_put(cells.window, 2, 0, cells.own, Cells::kBytes) == PLUMB_OK) {
          MUST(add_ones(cells, 0));
        }
      },
      use_rank_0_after_the_death);
}

// The victim dies holding a stripe of an allocated window, or a slot of rank 0's inbox.
TEST_P(DeathInSharedMemory, InTheMiddleOfAnAccumulate) {
  expect_survivors_told(
      lock_all,
      [](Rank&, Cells& cells) {
        plumb_accumulate(cells.window, 0, 0, fatal_source(), Cells::kCells, PLUMB_INT64, PLUMB_SUM);
        plumb_flush(cells.window, 0);
      },
      use_rank_0_after_the_death);
}

TEST_P(DeathInSharedMemory, InTheMiddleOfAPut) {
  expect_survivors_told(
      lock_all,
      [](Rank&, Cells& cells) {
        plumb_put(cells.window, 0, 0, fatal_source(), Cells::kBytes);
        plumb_flush(cells.window, 0);
      },
      use_rank_0_after_the_death);
}

// Rank 2's notice lies behind the victim's unfinished write, where rank 0 never gets to it.
TEST(DeathInAnInbox, IsNamedByItsOwnerAfterTheFinderHasExited) {
  const JobPlan plan{
      .transports = "shm,self", .timeout = kShortTimeout, .deaths = 1, .lingers = false};
  run_job(plan, [](Rank& rank) {
    rank.join();
    Cells cells;
    MUST(cells.make(rank, Flavor::created));
    MUST(plumb_lock_all(cells.window, 0));
    rank.meet();
    if (rank.me == kVictim) {
      plumb_put(cells.window, 0, 0, fatal_source(), Cells::kBytes);
      plumb_flush(cells.window, 0);
    }
    rank.await_end_of(rank.me == 0 ? 2 : kVictim);
    expect_victim_is_named(add_ones_and_flush(cells, rank.me == 0 ? 2 : kVictim));
  });
}

TEST_P(Death, WhileItIsTheTargetOfTransfers) {
  run_job({.transports = GetParam(), .timeout = kShortTimeout, .deaths = 1}, [](Rank& rank) {
    rank.join();
    Cells cells;
    MUST(cells.make(rank, Flavor::created));
    MUST(plumb_lock_all(cells.window, 0));
    rank.meet();
    if (rank.me == kVictim) {
      std::this_thread::sleep_for(10ms);
      Rank::die();
    }
    std::vector<std::int64_t> fetched(Cells::kCells);
    plumb_status status = PLUMB_OK;
    while (status == PLUMB_OK) {
      status = rank.me == 0 ? add_ones_and_flush(cells, kVictim)
                            : get_and_flush(cells, kVictim, fetched);
    }
    expect_victim_is_named(status);
  });
}

// A fabric that has seen the end already refuses a copy when it is posted, not when it completes.
TEST_P(Death, BeforeItIsTheTargetOfTransfers) {
  for (const auto pause : {0ms, 20ms}) {
    run_job({.transports = GetParam(), .timeout = kShortTimeout, .deaths = 1}, [&](Rank& rank) {
      rank.join();
      Cells cells;
      MUST(cells.make(rank, Flavor::created));
      MUST(plumb_lock_all(cells.window, 0));
      std::vector<std::int64_t> fetched(Cells::kCells);
      // Rank 0 opens its route before the death, and rank 2 after it.
      if (rank.me == 0) {
        MUST(get_and_flush(cells, kVictim, fetched));
      }
      rank.meet();
      if (rank.me == kVictim) Rank::die();
      rank.await_end_of(kVictim);
      std::this_thread::sleep_for(pause);
      expect_victim_is_named(get_and_flush(cells, kVictim, fetched));
      expect_victim_is_named(get_and_flush(cells, kVictim, fetched));
    });
  }
}

TEST_P(Death, ByExitWithoutFreeingAnything) {
  run_job({.ranks = 2, .transports = GetParam(), .timeout = kShortTimeout}, [](Rank& rank) {
    rank.join();
    Cells cells;
    MUST(cells.make(rank, Flavor::created));
    rank.meet();
    if (rank.me == kVictim) std::exit(0);
    expect_victim_is_named(plumb_barrier(rank.team));
  });
}

TEST_P(Death, IsNotDeclaredOfARankThatIsStopped) {
  run_job({.transports = GetParam(), .timeout = kShortTimeout, .stop_lasts = 600ms},
          [](Rank& rank) {
            rank.join();
            Cells cells;
            MUST(cells.make(rank, Flavor::created));
            MUST(plumb_lock_all(cells.window, 0));
            if (rank.me == kVictim) std::raise(SIGSTOP);
            // Rank 0 waits for an answer, and rank 2 in the barrier.
            for (int round = 0; round < 20 && rank.me == 0; ++round)
              MUST(add_ones_and_flush(cells, kVictim));
            MUST(plumb_unlock_all(cells.window));
            MUST(plumb_barrier(rank.team));
            EXPECT_EQ(cells.own[Cells::kCells - 1], rank.me == kVictim ? 20 : 0);
            MUST(plumb_window_free(&cells.window));
          });
}

INSTANTIATE_TEST_SUITE_P(, Death, testing::ValuesIn(kTransportSets), set_name);
INSTANTIATE_TEST_SUITE_P(Fabrics, Death, testing::ValuesIn(kFabricSets), set_name);
INSTANTIATE_TEST_SUITE_P(, DeathInSharedMemory, testing::Values("", "shm,self"), set_name);

// Resets this process's TCP connections, as a firewall that has forgotten them does.
int reset_connections() {
  int count = 0;
  for (int fd = STDERR_FILENO + 1; fd < 256; ++fd) {
    sockaddr peer{};
    socklen_t size = sizeof peer;
    if (::getpeername(fd, &peer, &size) != 0 || peer.sa_family != AF_INET) continue;
    const sockaddr nowhere{AF_UNSPEC, {}};
    count += ::connect(fd, &nowhere, sizeof nowhere) == 0 ? 1 : 0;
  }
  return count;
}

TEST(Reset, NoFlushClaimsTooMuchAndNoAtomicIsAppliedTwice) {
  for (int delay_us = 0; delay_us < 4000; delay_us += 500) {
    run_job({.ranks = 2, .transports = "tcp,self"}, [&](Rank& rank) {
      rank.join();
      Cells cells;
      MUST(cells.make(rank, Flavor::created));
      MUST(plumb_lock_all(cells.window, 0));
      std::int64_t flushed = 0;
      if (rank.me == 0) {
        MUST(add_ones_and_flush(cells, kVictim));
        rank.meet();
        plumb_status status = PLUMB_OK;
        for (; status == PLUMB_OK; ++flushed) status = add_ones_and_flush(cells, kVictim);
        expect_victim_is_named(status);
        EXPECT_NE(plumb_flush(cells.window, kVictim), PLUMB_OK);
      } else {
        rank.meet();
        std::this_thread::sleep_for(std::chrono::microseconds(delay_us));
        EXPECT_GE(reset_connections(), 1);
        EXPECT_EQ(plumb_barrier(rank.team), PLUMB_ERR_PEER);
      }
      flushed = rank.gather(flushed)[0];
      if (rank.me == 0) return;
      const auto range = std::minmax_element(cells.own, cells.own + Cells::kCells);
      EXPECT_GE(*range.first, flushed);
      EXPECT_LE(*range.second, flushed + 1);
    });
  }
}

}  // namespace
}  // namespace plumb::test
