// The native API inside an MPI program, under MPI's own launcher:  mpirun -n 4 inside_mpi
// The ranks share out tasks through a counter in a plumb window, and MPI adds up the results.

#include <mpi.h>
#include <plumb/plumb.h>
#include <stdio.h>

enum { TASKS = 1000 };

static void check(plumb_status status) {
  if (status == PLUMB_OK) return;
  fprintf(stderr, "inside_mpi: %s\n", plumb_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// All that plumb needs from MPI, and only while it makes the team.
static int gather_by_mpi(const void* mine, void* all, int64_t bytes, void* communicator) {
  return MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE,
                       *(MPI_Comm*)communicator);
}

static int64_t next_task(plumb_window counter) {
  const int64_t one = 1;
  int64_t task = 0;
  check(plumb_fetch_and_op(counter, 0, 0, &one, &task, PLUMB_INT64, PLUMB_SUM));
  check(plumb_flush(counter, 0));
  return task;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm communicator = MPI_COMM_WORLD;
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(communicator, &rank);
  MPI_Comm_size(communicator, &size);

  plumb_team team;
  plumb_window counter;
  check(plumb_team_create(rank, size, gather_by_mpi, &communicator, &team));
  check(plumb_window_allocate(team, rank == 0 ? sizeof(int64_t) : 0, 0, NULL, NULL, &counter));

  int64_t squares = 0;
  check(plumb_lock_all(counter, 0));
  for (int64_t task = next_task(counter); task < TASKS; task = next_task(counter)) {
    squares += task * task;
  }
  check(plumb_unlock_all(counter));
  MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_INT64_T, MPI_SUM, communicator);

  check(plumb_window_free(&counter));
  check(plumb_team_free(&team));
  MPI_Finalize();

  const bool correct = squares == (int64_t)(TASKS - 1) * TASKS * (2 * TASKS - 1) / 6;
  if (rank == 0)
    printf("%d ranks shared %d tasks\n%s\n", size, TASKS, correct ? "ok" : "wrong result");
  return correct ? 0 : 1;
}
