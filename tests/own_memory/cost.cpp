// What plumb_map_own_memory costs, and after how many operations it has paid:
//
//   plumbrun -n 2 own_memory_cost [MiB of the largest window]
//
// Rank 0 prints two tables. Each time is the median of several trials.

#include <plumb/plumb.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "tests/own_memory/pages.hpp"

namespace {

using owntest::kPage;
using owntest::Pages;

constexpr std::size_t kMiB = std::size_t{1} << 20;
constexpr int kTrials = 7;
constexpr int kOperations = 2000;

void check(plumb_status status) {
  if (status == PLUMB_OK) return;
  std::fprintf(stderr, "own_memory_cost: %s\n", plumb_last_error());
  plumb_abort(1);
}

template <class Body>
double seconds_of(Body body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// In seconds.
enum Cost { kCreate, kFree, kPut, kAdd, kRandomLoad, kSweep, kCosts };
using Costs = std::array<double, kCosts>;

// Each address depends on the last load, so every miss in the TLB shows.
double time_random_load(const Pages& pages) {
  const std::size_t words = pages.all().size() / 8;
  const std::size_t loads = std::min<std::size_t>(words, 200000);
  const volatile std::int64_t* const memory = pages.word(0);
  return seconds_of([&] {
           std::uint64_t state = 1;
           for (std::size_t i = 0; i < loads; ++i) {
             state = state * 6364136223846793005U + 1 + memory[(state >> 20) % words] % 2;
           }
         }) /
         static_cast<double>(loads);
}

void time_operations(plumb_window window, Costs& costs) {
  const std::int64_t value = 2;
  std::int64_t old = 0;
  const auto each = [&](auto operation) {
    return seconds_of([&] {
             for (int i = 0; i < kOperations; ++i) {
               check(operation());
               check(plumb_flush(window, 1));
             }
           }) /
           kOperations;
  };
  check(plumb_lock(window, 1, PLUMB_SHARED, 0));
  costs[kPut] = each([&] { return plumb_put(window, 1, 0, &value, sizeof value); });
  costs[kAdd] =
      each([&] { return plumb_fetch_and_op(window, 1, 0, &value, &old, PLUMB_INT64, PLUMB_SUM); });
  check(plumb_unlock(window, 1));
}

Costs try_once(plumb_team world, std::size_t bytes, bool moving) {
  const Pages pages((bytes + kPage - 1) / kPage);
  ::madvise(pages.at(0), bytes, MADV_HUGEPAGE);
  const auto sweep = [&] { std::memset(pages.at(0), 2, bytes); };
  sweep();
  Costs costs{};
  plumb_window window{};
  check(plumb_barrier(world));
  costs[kCreate] = seconds_of([&] {
    check(plumb_window_create(world, pages.at(0), static_cast<std::int64_t>(bytes),
                              moving ? "plumb_map_own_memory=1" : "plumb_map_own_memory=0",
                              &window));
  });
  if (moving && owntest::sharing_of(pages.span(0, 1)) != "s") {
    std::fputs("own_memory_cost: the memory was not moved; PLUMB_STATS=1 says why\n", stderr);
    std::exit(1);
  }
  sweep();
  if (plumb_team_rank(world) == 0) {
    time_operations(window, costs);
    costs[kRandomLoad] = time_random_load(pages);
    costs[kSweep] = seconds_of(sweep);
  }
  check(plumb_barrier(world));
  costs[kFree] = seconds_of([&] { check(plumb_window_free(&window)); });
  return costs;
}

Costs measure(plumb_team world, std::size_t bytes, bool moving) {
  std::array<Costs, kTrials> trials{};
  for (Costs& trial : trials) trial = try_once(world, bytes, moving);
  Costs median{};
  for (int cost = 0; cost < kCosts; ++cost) {
    std::sort(trials.begin(), trials.end(), [cost](auto& a, auto& b) { return a[cost] < b[cost]; });
    median[cost] = trials[kTrials / 2][cost];
  }
  return median;
}

struct Row {
  std::size_t bytes;
  Costs unmoved;
  Costs moved;
};

void print(const std::vector<Row>& rows) {
  std::puts("| Window (KiB) | Moving (µs) | Undoing (µs) | Pays after puts | Pays after adds |");
  std::puts("|---|---|---|---|---|");
  for (const auto& [bytes, unmoved, moved] : rows) {
    const double moving = moved[kCreate] - unmoved[kCreate];
    const double undoing = moved[kFree] - unmoved[kFree];
    std::printf("| %zu | %.0f | %.0f | %.0f | %.0f |\n", bytes / 1024, moving * 1e6, undoing * 1e6,
                (moving + undoing) / (unmoved[kPut] - moved[kPut]),
                (moving + undoing) / (unmoved[kAdd] - moved[kAdd]));
  }
  const Row& last = rows.back();
  const double mebibytes = static_cast<double>(last.bytes) / kMiB;
  std::printf("\n| In a window of %.0f MiB | Not moved | Moved |\n|---|---|---|\n", mebibytes);
  const auto line = [&](const char* name, Cost cost, double scale) {
    std::printf("| %s | %.1f | %.1f |\n", name, last.unmoved[cost] * scale,
                last.moved[cost] * scale);
  };
  line("Creating (µs per MiB)", kCreate, 1e6 / mebibytes);
  line("Freeing (µs per MiB)", kFree, 1e6 / mebibytes);
  line("A peer's 8-byte put and flush (ns)", kPut, 1e9);
  line("A peer's fetch-and-add and flush (ns)", kAdd, 1e9);
  line("The owner's random load (ns)", kRandomLoad, 1e9);
  line("The owner's memset (µs per MiB)", kSweep, 1e6 / mebibytes);
}

}  // namespace

int main(int argc, char** argv) {
  plumb_team world{};
  check(plumb_init(&world));
  const long largest = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 256;
  if (plumb_team_size(world) != 2 || largest < 1 || largest > 1 << 20) {
    std::fputs("usage: plumbrun -n 2 own_memory_cost [MiB of the largest window]\n", stderr);
    plumb_abort(2);
  }
  std::vector<Row> rows;
  for (const std::size_t bytes : {kMiB / 256, kMiB / 16, kMiB, 16 * kMiB, largest * kMiB}) {
    if (bytes > largest * kMiB || (!rows.empty() && rows.back().bytes == bytes)) continue;
    rows.push_back({bytes, measure(world, bytes, false), measure(world, bytes, true)});
  }
  if (plumb_team_rank(world) == 0) print(rows);
  check(plumb_finalize());
}
