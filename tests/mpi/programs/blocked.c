// Rank 1 is in one of the host's calls, named by the argument, while rank 0 puts to its own memory
// and flushes. A short put goes by a message only to a target that is polling plumb, so the
// statistics show whether that call serves peers. Its results must be the host's.

#include <mpi.h>
#include <string.h>

static const char* chosen;

static int is(const char* call) { return strcmp(chosen, call) == 0; }

static void require(int holds) {
  if (!holds) MPI_Abort(MPI_COMM_WORLD, 1);
}

static void wait_for_request(MPI_Request* request, MPI_Status* status) {
  int found = 0;
  int index = -1;
  if (is("wait")) MPI_Wait(request, status);
  if (is("waitall")) MPI_Waitall(1, request, status);
  if (is("waitany")) MPI_Waitany(1, request, &index, status);
  if (is("waitsome")) MPI_Waitsome(1, request, &found, &index, status);
  while (is("test") && !found) MPI_Test(request, &found, status);
  require(*request == MPI_REQUEST_NULL);
}

static void receive(int* value, MPI_Comm comm) {
  MPI_Status status;
  MPI_Request request;
  int found = 0;
  if (is("probe")) MPI_Probe(0, MPI_ANY_TAG, comm, &status);
  while (is("iprobe") && !found) MPI_Iprobe(0, MPI_ANY_TAG, comm, &found, &status);
  if (is("recv") || is("probe") || is("iprobe")) {
    MPI_Recv(value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
  } else if (is("sendrecv")) {
    MPI_Sendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, value, 1, MPI_INT, 0, 5, comm, &status);
  } else {
    MPI_Irecv(value, 1, MPI_INT, 0, 5, comm, &request);
    wait_for_request(&request, &status);
  }
  MPI_Get_count(&status, MPI_INT, &found);
  require(status.MPI_SOURCE == 0 && status.MPI_TAG == 5 && found == 1);
}

// Both ranks have 7 afterwards.
static int meet(int rank, MPI_Comm comm) {
  int value = rank == 0 ? 7 : 0;
  if (is("barrier")) return MPI_Barrier(comm) + 7;
  if (is("bcast")) {
    MPI_Bcast(&value, 1, MPI_INT, 0, comm);
  } else if (is("allreduce")) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
  } else if (is("ssend")) {
    value = 7;
    if (rank == 1) MPI_Ssend(&value, 1, MPI_INT, 0, 5, comm);
    if (rank == 0) MPI_Recv(&value, 1, MPI_INT, 1, 5, comm, MPI_STATUS_IGNORE);
  } else if (rank == 0) {
    MPI_Send(&value, 1, MPI_INT, 1, 5, comm);
  } else {
    receive(&value, comm);
  }
  return value;
}

// The error belongs to the receive's communicator, while that of the world stays fatal.
static void truncate_a_message(int rank, MPI_Comm comm) {
  int cells[2] = {0};
  int error_class = MPI_ERR_TRUNCATE;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  if (rank == 0) MPI_Send(cells, 2, MPI_INT, 1, 0, comm);
  if (rank == 1)
    MPI_Error_class(MPI_Recv(cells, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE), &error_class);
  require(error_class == MPI_ERR_TRUNCATE);
}

int main(int argc, char** argv) {
  static int cell;
  int rank = 0;
  MPI_Comm comm;
  MPI_Win win;
  MPI_Init(&argc, &argv);
  require(argc == 2);
  chosen = argv[1];
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, comm, &win);
  MPI_Win_lock_all(0, win);
  // Until plumb no longer counts the target as polling since the calls above.
  for (const double start = MPI_Wtime(); rank == 0 && MPI_Wtime() - start < 0.05;) {
  }
  for (int i = 0; rank == 0 && i < 3000; ++i) {
    MPI_Put(&i, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
    MPI_Win_flush(1, win);
  }
  require(meet(rank, comm) == 7);
  truncate_a_message(rank, comm);
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  MPI_Comm_free(&comm);
  return MPI_Finalize();
}
