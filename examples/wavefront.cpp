// The edit distance of two strings, as a wavefront sweep:  plumbrun -n 4 wavefront
//
// A cell of the table needs those above it and to its left. Each rank has a strip of the columns,
// and hands each cell of its last column to the next rank as soon as it is known. So all the ranks
// work at once, each a row behind the one before.

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <plumb/plumb.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace {

constexpr int kRows = 500;
constexpr int kColumns = 100;  // Of one rank.
constexpr int kRowsDone = 0;   // The signal: how many rows the rank on the left has finished.

std::string made_up_bases(int length, unsigned state) {
  std::string bases;
  for (int i = 0; i < length; ++i) {
    state = state * 1103515245 + 12345;
    bases.push_back("ACGT"[state >> 30]);
  }
  return bases;
}

// Some columns of the table, one row at a time.
class Strip {
 public:
  Strip(std::string_view letters, int first_column) : letters_(letters), row_(letters.size() + 1) {
    std::iota(row_.begin(), row_.end(), first_column);
  }

  // `left` is the row's cell before this strip. Returns its last one within it.
  int next_row(char letter, int left) {
    int diagonal = std::exchange(row_[0], left);
    for (std::size_t i = 1; i < row_.size(); ++i) {
      const int replaced = diagonal + (letter == letters_[i - 1] ? 0 : 1);
      diagonal = std::exchange(row_[i], std::min({replaced, row_[i] + 1, row_[i - 1] + 1}));
    }
    return row_.back();
  }

 private:
  std::string_view letters_;
  std::vector<int> row_;
};

// The last rank's result is the distance.
int sweep(const plumb::team& world, std::string_view down, std::string_view across) {
  const int rank = world.rank();
  const auto edge = plumb::window<int>::allocate(world, kRows);
  const auto epoch = edge.lock_all();
  Strip strip(across.substr(std::size_t{kColumns} * rank, kColumns), kColumns * rank);
  int last = 0;
  for (int row = 0; row < kRows; ++row) {
    if (rank > 0) edge.signal_wait(kRowsDone, row + 1);
    last = strip.next_row(down[row], rank > 0 ? edge.local()[row] : row + 1);
    if (rank + 1 < world.size()) edge.put_signal(rank + 1, row, last, kRowsDone);
  }
  return last;
}

int sweep_alone(std::string_view down, std::string_view across) {
  Strip whole(across, 0);
  int last = 0;
  for (int row = 0; row < kRows; ++row) last = whole.next_row(down[row], row + 1);
  return last;
}

}  // namespace

int main() try {
  const plumb::job job;
  const plumb::team& world = job.world();
  const std::string down = made_up_bases(kRows, 1);
  const std::string across = made_up_bases(kColumns * world.size(), 2);
  const int distance = sweep(world, down, across);
  if (world.rank() + 1 < world.size()) return 0;

  const bool correct = distance == sweep_alone(down, across);
  std::printf("strings of %zu and %zu letters are %d edits apart\n%s\n", down.size(), across.size(),
              distance, correct ? "ok" : "wrong result");
  return correct ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "wavefront: %s\n", failure.what());
  return 1;
}
