#include <stdio.h>

#include "fabric.h"

void require(long returned, const char* call) {
  if (returned >= 0) return;
  fprintf(stderr, "%s returned %ld\n", call, returned);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void* exchange(const struct Trial* trial, const void* mine, size_t bytes) {
  const int other = trial->rank == kOrigin ? kTarget : kOrigin;
  int length = (int)bytes;
  MPI_Sendrecv_replace(&length, 1, MPI_INT, other, 0, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  void* theirs = allocate_zeroed((size_t)length);
  MPI_Sendrecv(mine, (int)bytes, MPI_BYTE, other, 0, theirs, length, MPI_BYTE, other, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return theirs;
}

static void serve_until(MPI_Request* request) {
  enum { kPollsPerTest = 64 };  // So that MPI takes no time from the fabric.
  for (int done = 0; !done; MPI_Test(request, &done, MPI_STATUS_IGNORE)) {
    for (int i = 0; i < kPollsPerTest; ++i) fabric_progress();
  }
}

void serve_until_all_arrive(void) {
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  serve_until(&request);
}

// The origin does not wait for the target to notice the end, which would be on its clock.
static void repeat(struct Trial* trial, long iterations, void (*operation)(struct Trial*)) {
  if (trial->rank == kOrigin) {
    for (long i = 0; i < iterations; ++i) operation(trial);
    MPI_Send(NULL, 0, MPI_BYTE, kTarget, 0, MPI_COMM_WORLD);
  } else {
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_BYTE, kOrigin, 0, MPI_COMM_WORLD, &request);
    serve_until(&request);
  }
}

static void put_directly(struct Trial* trial, long iterations) {
  repeat(trial, iterations, fabric_put);
}

static void get_directly(struct Trial* trial, long iterations) {
  repeat(trial, iterations, fabric_get);
}

static void open_for_get(struct Trial* trial) {
  prepare_get(trial);
  fabric_open(trial);
}

static const struct BenchCase kDirectCases[] = {
    {.name = "put",
     .bytes = 8,
     .any_size = true,
     .own_epochs = true,
     .prepare = fabric_open,
     .run = put_directly,
     .finish = fabric_close,
     .expect = expect_buffer},
    {.name = "get",
     .bytes = 8,
     .any_size = true,
     .own_epochs = true,
     .prepare = open_for_get,
     .run = get_directly,
     .finish = fabric_close,
     .expect = expect_buffer_everywhere},
    {0},
};

const struct BenchCase* const kCaseLists[] = {kDirectCases, NULL};
