// Random operations from several threads, on windows that come and go:  soak SECONDS [SEED]
// Fails if a value or a total is wrong, or if memory or descriptors grow after the first quarter.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <plumb/plumb.hpp>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

using Cells = std::vector<std::int64_t>;
using Window = plumb::window<std::int64_t>;
using Random = std::mt19937;

constexpr int kThreads = 2;
constexpr int kFlavors = 4;
constexpr int kMostCounters = 3000;
constexpr int kMostPrivateCells = 3000;
constexpr int kOperationsPerWindow = 24;
constexpr long kSlackKiB = 4096;  // Rings and staging buffers are touched little by little.

void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

int below(Random& random, int limit) { return static_cast<int>(random() % limit); }

// One window's life. Each rank has counters that all add to, and then cells for each origin alone.
class Episode {
 public:
  // `common` gives the same numbers on every rank.
  Episode(const plumb::team& team, int flavor, Random& common, Random& own)
      : team_(team),
        own_(own),
        counters_(1 + below(common, kMostCounters)),
        private_cells_(1 + below(common, kMostPrivateCells)),
        synchronization_(below(common, 4)),
        added_(static_cast<std::size_t>(counters_) * team.size()),
        starts_(team.size()) {
    make_window(flavor, counters_ + private_cells_ * team.size());
  }

  void run() {
    for (int i = 0; i < kOperationsPerWindow; ++i) operate(below(own_, team_.size()));
    team_.barrier();
    window_.fence();
    const Cells totals = team_.all_reduce(added_, plumb::sum);
    require(std::equal(memory_.begin(), memory_.begin() + counters_,
                       totals.begin() + counters_ * team_.rank()),
            "a counter differs from the sum of what was added to it");
  }

 private:
  void make_window(int flavor, int cells) {
    if (flavor == 0) {
      window_ = Window::allocate(team_, cells);
      memory_ = window_.local();
      return;
    }
    const bool on_heap = flavor == 1 || below(own_, 2) == 0;
    heap_memory_.resize(on_heap ? cells : 0);
    plain_memory_.resize(on_heap ? 0 : cells);
    memory_ = on_heap ? std::span(heap_memory_) : std::span(plain_memory_);
    window_ = flavor == 3 ? Window::create_dynamic(team_) : Window::create(team_, memory_);
    if (flavor == 3) starts_ = team_.all_gather(window_.attach(memory_));
  }

  template <class Access>
  void in_an_epoch(int rank, Access access) {
    if (synchronization_ == 0) {
      std::vector<int> everyone(team_.size());
      std::iota(everyone.begin(), everyone.end(), 0);
      const auto exposure = window_.post(everyone);
      const auto epoch = window_.start(everyone);
      return access();
    }
    const auto epoch = synchronization_ == 1 ? window_.fenced()
                       : below(own_, 3) == 0 ? window_.lock(rank)
                       : below(own_, 2) == 0 ? window_.lock_shared(rank)
                                             : window_.lock_all();
    access();
  }

  // Sizes are spread over the orders of magnitude.
  Cells some_values(int most) {
    Cells values(1 + (below(own_, most) >> below(own_, 12)));
    std::iota(values.begin(), values.end(), below(own_, 1000));
    return values;
  }

  // Adds to counters, and puts cells and reads them back.
  void operate(int rank) {
    const int stride = counters_ > 1 ? 1 + below(own_, 2) : 1;
    const Cells addends = some_values(counters_ / stride);
    const int first = below(own_, counters_ - stride * static_cast<int>(addends.size()) + 1);
    const auto spread = plumb::layout<std::int64_t>::strided(std::ssize(addends), 1, stride);
    const Cells sent = some_values(private_cells_);
    const auto mine = starts_[rank] + (counters_ + private_cells_ * team_.rank());
    Cells fetched(addends.size());
    Cells back(sent.size());

    in_an_epoch(rank, [&] {
      window_.put(rank, mine, sent);
      if (stride == 1) {
        window_.get_accumulate(rank, starts_[rank] + first, addends, fetched, plumb::sum);
      } else {
        window_.accumulate(rank, spread.at(starts_[rank] + first), addends, plumb::sum);
      }
    });
    in_an_epoch(rank, [&] { window_.get(rank, mine, back); });

    require(back == sent, "a get did not return what was put");
    for (std::size_t i = 0; i < addends.size(); ++i) {
      std::int64_t& added = added_[counters_ * rank + first + stride * i];
      require(stride != 1 || fetched[i] >= added, "a fetch missed this rank's earlier additions");
      added += addends[i];
    }
  }

  const plumb::team& team_;
  Random& own_;
  int counters_;
  int private_cells_;
  int synchronization_;
  Cells added_;
  std::vector<plumb::address<std::int64_t>> starts_;
  Cells plain_memory_;
  std::vector<std::int64_t, plumb::allocator<std::int64_t>> heap_memory_;
  std::span<std::int64_t> memory_;
  Window window_;
};

// Runs an episode on each thread. All threads also count in one window that lasts.
void run_round(const std::array<plumb::team, kThreads>& teams, const Window& tally, unsigned seed) {
  std::array<std::jthread, kThreads> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::jthread([&, thread] {
      const plumb::team& team = teams[thread];
      const unsigned episode = seed * kThreads + thread;
      Random common(episode);
      Random own(common() + team.rank());
      try {
        Episode(team, static_cast<int>(episode % kFlavors), common, own).run();
        const std::int64_t one = 1;
        for (int rank = 0; rank < team.size(); ++rank) tally.accumulate(rank, 0, one, plumb::sum);
        tally.flush_all();
      } catch (const std::exception& failure) {
        std::fprintf(stderr, "soak: rank %d, seed %u: %s\n", team.rank(), seed, failure.what());
        plumb_abort(1);
      }
    });
  }
}

struct Usage {
  long resident_kib;
  long descriptors;
};

Usage usage_now() {
  long size = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return {resident * (sysconf(_SC_PAGESIZE) / 1024),
          std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {})};
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc == 2 || argc == 3, "usage: soak SECONDS [SEED]");
  const double seconds = std::stod(argv[1]);
  const auto first_seed = static_cast<unsigned>(argc == 3 ? std::stoul(argv[2]) : 1);
  const plumb::job job;
  const plumb::team& world = job.world();
  std::array<plumb::team, kThreads> teams;
  for (plumb::team& team : teams) team = world.split(0);
  const Window tally = Window::allocate(world, 1);
  const auto epoch = tally.lock_all();

  const auto start = std::chrono::steady_clock::now();
  long rounds = 0;
  const auto run_until = [&](double end) {
    std::chrono::duration<double> elapsed{};
    do {
      run_round(teams, tally, first_seed + rounds++);
      elapsed = std::chrono::steady_clock::now() - start;
      // However slow the machine, use each flavor: the first use of one may open a file for good.
    } while (rounds * kThreads < kFlavors || world.all_reduce(elapsed.count(), plumb::max) < end);
    const Usage usage = usage_now();
    world.barrier();
    return usage;
  };
  const Usage warm = run_until(seconds / 4);
  const Usage last = run_until(seconds);

  tally.sync();
  require(tally.local()[0] == rounds * kThreads * world.size(), "the lasting window lost a count");
  const long memory_growth = world.all_reduce(last.resident_kib - warm.resident_kib, plumb::max);
  const long descriptor_growth = world.all_reduce(last.descriptors - warm.descriptors, plumb::max);
  const bool flat = memory_growth <= kSlackKiB && descriptor_growth <= 0;
  if (world.rank() != 0) return 0;
  std::printf("%ld windows; the most that a rank grew: %ld KiB, %ld descriptors\n%s\n",
              rounds * kThreads, memory_growth, descriptor_growth, flat ? "ok" : "not flat");
  return flat ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "soak: %s\n", failure.what());
  return 1;
}
