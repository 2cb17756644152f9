// Each rank makes one put, one get and one atomic on its neighbour, so that a test can demand exact
// statistics. An argument chooses a variant:
//   overrun   the put ends outside the window, under the default error handler;
//   late      it happens again inside MPI_Finalize, where libraries clean up;
//   session   the communicator comes from a session, and MPI_Init is never called (MPI 4).

#include <mpi.h>
#include <stdio.h>
#include <string.h>

static int exit_status = 1;

static void pass_around(MPI_Comm comm, MPI_Aint put_cell) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;

  int* cells = NULL;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(3 * sizeof(int), sizeof(int), MPI_INFO_NULL, comm, &cells, &window);
  cells[0] = -1;
  cells[1] = 10 + rank;
  cells[2] = 100;

  int received = 0;
  MPI_Win_fence(0, window);
  MPI_Put(&rank, 1, MPI_INT, next, put_cell, 1, MPI_INT, window);
  MPI_Get(&received, 1, MPI_INT, next, 1, 1, MPI_INT, window);
  MPI_Accumulate(&rank, 1, MPI_INT, next, 2, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(0, window);

  exit_status = cells[0] == previous && received == 10 + next && cells[2] == 100 + previous ? 0 : 1;
  printf("rank %d has %d, %d and %d\n", rank, cells[0], received, cells[2]);
  MPI_Win_free(&window);
}

static int pass_around_late(MPI_Comm comm, int key, void* value, void* extra) {
  (void)comm, (void)key, (void)value, (void)extra;
  pass_around(MPI_COMM_WORLD, 0);
  return MPI_SUCCESS;
}

#if MPI_VERSION >= 4
static void pass_around_in_a_session(void) {
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Group everyone = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &everyone);
  MPI_Comm_create_from_group(everyone, "ring", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  pass_around(comm, 0);
  MPI_Comm_free(&comm);
  MPI_Group_free(&everyone);
  MPI_Session_finalize(&session);
}
#endif

int main(int argc, char** argv) {
  const char* const variant = argc > 1 ? argv[1] : "";
#if MPI_VERSION >= 4
  if (strcmp(variant, "session") == 0) {
    pass_around_in_a_session();
    return exit_status;
  }
#endif
  MPI_Init(&argc, &argv);
  if (strcmp(variant, "late") == 0) {
    // Set before plumb starts, so it is deleted after any attribute of plumb's.
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, pass_around_late, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  }
  pass_around(MPI_COMM_WORLD, strcmp(variant, "overrun") == 0 ? 3 : 0);
  if (strcmp(variant, "late") == 0) exit_status = 1;
  MPI_Finalize();
  return exit_status;
}
