// A program with two slips that PLUMB_AUDIT must trace to their functions, and one clean call.

#include <mpi.h>
#include <stdalign.h>
#include <string.h>

enum { kCount = 4, kRepeats = 3 };

void add_from_packed_record(MPI_Win window, int peer) {
  static alignas(double) char record[1 + kCount * sizeof(double)];
  const double ones[kCount] = {1, 1, 1, 1};
  memcpy(record + 1, ones, sizeof ones);
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    MPI_Accumulate(record + 1, kCount, MPI_DOUBLE, peer, 0, kCount, MPI_DOUBLE, MPI_SUM, window);
  }
  MPI_Win_fence(0, window);
}

void get_doubles_as_floats(MPI_Win window, int peer) {
  float halves[2] = {0};
  MPI_Get(halves, 2, MPI_FLOAT, peer, 0, 1, MPI_DOUBLE, window);
  MPI_Win_fence(0, window);
}

void add_cleanly(MPI_Win window, int peer) {
  const double half = 0.5;
  MPI_Accumulate(&half, 1, MPI_DOUBLE, peer, 0, 1, MPI_DOUBLE, MPI_SUM, window);
  MPI_Win_fence(0, window);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double cells[kCount] = {0};
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(cells, sizeof cells, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  add_from_packed_record(window, 1 - rank);
  get_doubles_as_floats(window, 1 - rank);
  add_cleanly(window, 1 - rank);
  MPI_Win_free(&window);
  MPI_Finalize();
  return cells[0] == kRepeats + 0.5 && cells[kCount - 1] == kRepeats ? 0 : 1;
}
