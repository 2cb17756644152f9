// A Jacobi stencil whose ranks put their edges into each other's halos:
//   plumbrun -n 4 halo [--seconds N]
//
// The plate is periodic, and each rank has a strip of its columns, so an edge is strided data. It
// starts as a wave that a sweep only scales, which gives the exact answer to check against.
//
// An edge and its signal are one message, and a rank waits only for its two neighbors. The sweeps
// alternate between two grids, so a neighbor that is one sweep ahead writes the other grid's halo.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numbers>
#include <optional>
#include <plumb/plumb.hpp>
#include <string_view>

namespace {

constexpr int kRows = 64;
constexpr int kColumns = 32;          // Of one rank; they are numbered from 1.
constexpr int kPitch = kColumns + 2;  // With a halo on each side.
constexpr int kGridCells = kRows * kPitch;
constexpr int kSweeps = 100;
constexpr double kTurn = 2 * std::numbers::pi;

// The window's signals: each counts the edges that have come from one side.
constexpr int kFromLeft = 0;
constexpr int kFromRight = 1;

class Strip {
 public:
  explicit Strip(const plumb::team& world)
      : first_column_(world.rank() * kColumns),
        width_(world.size() * kColumns),
        left_((world.rank() + world.size() - 1) % world.size()),
        right_((world.rank() + 1) % world.size()),
        grids_(plumb::window<double>::allocate(world, 2 * std::int64_t{kGridCells})) {}

  // Starts afresh, sweeps, and returns the largest error.
  double solve() {
    const auto epoch = grids_.lock_all();
    each_cell([&](int row, int column) { cell(row, column) = wave(row, column); });
    for (int i = 0; i < kSweeps; ++i) {
      exchange_edges();
      sweep();
    }
    const double decay = (std::cos(kTurn / kRows) + std::cos(kTurn / width_)) / 2;
    const double scale = std::pow(decay, kSweeps);
    double error = 0;
    each_cell([&](int row, int column) {
      error = std::max(error, std::abs(cell(row, column) - scale * wave(row, column)));
    });
    return error;
  }

 private:
  template <class Visit>
  static void each_cell(Visit visit) {
    for (int row = 0; row < kRows; ++row) {
      for (int column = 1; column <= kColumns; ++column) visit(row, column);
    }
  }
  static int index(int row, int column) { return (row + kRows) % kRows * kPitch + column; }

  // Where the grid that is `sweeps` on from the present one starts.
  std::int64_t grid(int sweeps = 0) const { return (sweeps_ + sweeps) % 2 * kGridCells; }
  double& cell(int row, int column, int sweeps = 0) {
    return grids_.local()[grid(sweeps) + index(row, column)];
  }
  double wave(int row, int column) const {
    return std::cos(kTurn * row / kRows) * std::cos(kTurn * (first_column_ + column) / width_);
  }

  void exchange_edges() {
    const auto mine = grids_.local();
    grids_.put_signal(left_, edge_.at(grid() + kColumns + 1), edge_.over(mine, grid() + 1),
                      kFromRight);
    grids_.put_signal(right_, edge_.at(grid()), edge_.over(mine, grid() + kColumns), kFromLeft);
    grids_.signal_wait(kFromLeft, sweeps_ + 1);
    grids_.signal_wait(kFromRight, sweeps_ + 1);
    grids_.flush_local_all();  // The edges may be written again.
  }

  void sweep() {
    each_cell([&](int row, int column) {
      cell(row, column, 1) = (cell(row - 1, column) + cell(row + 1, column) +
                              cell(row, column - 1) + cell(row, column + 1)) /
                             4;
    });
    ++sweeps_;
  }

  int first_column_;
  int width_;
  int left_;
  int right_;
  std::int64_t sweeps_ = 0;
  plumb::layout<double> edge_ = plumb::layout<double>::strided(kRows, 1, kPitch);
  plumb::window<double> grids_;
};

std::optional<double> seconds_asked(int argc, char** argv) {
  if (argc == 1) return 0;
  if (argc != 3 || std::string_view(argv[1]) != "--seconds") return std::nullopt;
  char* end = nullptr;
  const double seconds = std::strtod(argv[2], &end);
  if (end == argv[2] || *end != '\0' || !(seconds >= 0)) return std::nullopt;
  return seconds;
}

}  // namespace

int main(int argc, char** argv) try {
  const auto seconds = seconds_asked(argc, argv);
  if (!seconds) {
    std::fputs("usage: halo [--seconds N]\n", stderr);
    return 2;
  }
  const plumb::job job;
  const plumb::team& world = job.world();
  Strip strip(world);

  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  double error = 0;
  long sweeps = 0;
  do {
    error = std::max(error, strip.solve());
    sweeps += kSweeps;
  } while (world.all_reduce(elapsed(), plumb::max) < *seconds);

  error = world.all_reduce(error, plumb::max);
  const bool correct = error < 1e-12;
  if (world.rank() == 0) {
    std::printf("%ld sweeps of %d x %d cells in %.2f s; largest error %.1e\n%s\n", sweeps, kRows,
                kColumns * world.size(), elapsed(), error, correct ? "ok" : "wrong result");
  }
  return correct ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "halo: %s\n", failure.what());
  return 1;
}
