// An MPICH program that starts plumb's own world too if asked: "before" or "after" MPI_Init.

#include <mpi.h>
#include <plumb/plumb.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static bool start_plumb(void) {
  plumb_team world;
  if (plumb_init(&world) == PLUMB_OK) {
    printf("plumb has %d ranks\n", plumb_team_size(world));
    return true;
  }
  printf("%s\n", plumb_last_error());
  return false;
}

int main(int argc, char** argv) {
  const char* when = argc > 1 ? argv[1] : "never";
  bool started = strcmp(when, "before") == 0 && start_plumb();
  MPI_Init(&argc, &argv);
  if (strcmp(when, "after") == 0) started = start_plumb();
  if (started && plumb_finalize() != PLUMB_OK) return 1;

  int rank = 0;
  int sum = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("the ranks add up to %d\n", sum);
  return MPI_Finalize();
}
