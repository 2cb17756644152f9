#include "operations.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "cases.h"

enum { kCell = 8, kThreads = 4 };
enum { kPatchSide = 64, kPatchRow = 512, kPatchBytes = kPatchSide * kPatchSide * kCell };

static void put_cell(struct Trial* trial, int rank, size_t cell) {
  MPI_Put(trial->buffer + cell * kCell, kCell, MPI_BYTE, rank,
          trial->places[rank] + (MPI_Aint)(cell * kCell), kCell, MPI_BYTE, trial->window.handle);
}

// Puts and gets ----------------------------------------------------------------------------------

void put_bytes(struct Trial* trial, long iterations) {
  if (trial->rank != kOrigin) return;
  const int bytes = (int)trial->bytes;
  const MPI_Aint place = trial->places[kTarget];
  for (long i = 0; i < iterations; ++i) {
    MPI_Put(trial->buffer, bytes, MPI_BYTE, kTarget, place, bytes, MPI_BYTE, trial->window.handle);
    MPI_Win_flush(kTarget, trial->window.handle);
  }
}

static void get_bytes(struct Trial* trial, long iterations) {
  if (trial->rank != kOrigin) return;
  const int bytes = (int)trial->bytes;
  const MPI_Aint place = trial->places[kTarget];
  for (long i = 0; i < iterations; ++i) {
    MPI_Get(trial->buffer, bytes, MPI_BYTE, kTarget, place, bytes, MPI_BYTE, trial->window.handle);
    MPI_Win_flush(kTarget, trial->window.handle);
  }
}

// The yardstick for copies, into the same kind of memory.
static void copy_locally(struct Trial* trial, long iterations) {
  static void* (*volatile const kCopy)(void*, const void*, size_t) = memcpy;  // Not optimised out.
  if (trial->rank != kOrigin) return;
  for (long i = 0; i < iterations; ++i) kCopy(trial->exposed, trial->buffer, trial->bytes);
}

static void expect_local_copy(struct Trial* trial, unsigned char* image) {
  if (trial->rank == kOrigin) memcpy(image, trial->buffer, trial->bytes);
}

static void put_burst(struct Trial* trial, long iterations) {
  if (trial->rank != kOrigin) return;
  for (long i = 0; i < iterations; ++i) {
    for (size_t cell = 0; cell < trial->bytes / kCell; ++cell) put_cell(trial, kTarget, cell);
    MPI_Win_flush(kTarget, trial->window.handle);
  }
}

static int doubles_in(const struct Trial* trial) { return (int)(trial->bytes / sizeof(double)); }

void prepare_every_second(struct Trial* trial) {
  MPI_Type_vector(doubles_in(trial), 1, 2, MPI_DOUBLE, &trial->type);
  MPI_Type_commit(&trial->type);
}

void put_typed(struct Trial* trial, long iterations) {
  if (trial->rank != kOrigin) return;
  for (long i = 0; i < iterations; ++i) {
    MPI_Put(trial->buffer, doubles_in(trial), MPI_DOUBLE, kTarget, trial->places[kTarget], 1,
            trial->type, trial->window.handle);
    MPI_Win_flush(kTarget, trial->window.handle);
  }
}

void expect_every_second(struct Trial* trial, unsigned char* image) {
  if (trial->rank != kTarget) return;
  for (size_t at = 0; at + kCell <= trial->bytes; at += kCell) {
    memcpy(image + 2 * at, trial->buffer + at, kCell);
  }
}

// Each thread has a 128-byte stretch of its own, so that they share no cache line.
enum { kCellsPerThread = 16, kThreadBytes = kThreads * kCellsPerThread * kCell };

struct Worker {
  pthread_t thread;
  struct Trial* trial;
  size_t first_cell;
  const atomic_bool* stop;
  long puts;
};

static void* put_own_cells(void* argument) {
  struct Worker* worker = argument;
  long puts = 0;
  do {
    for (size_t i = 0; i < kCellsPerThread; ++i, ++puts) {
      put_cell(worker->trial, kTarget, worker->first_cell + i);
      MPI_Win_flush(kTarget, worker->trial->window.handle);
    }
  } while (!atomic_load(worker->stop));
  worker->puts = puts;
  return NULL;
}

// Runs for many time slices. A short batch would time the scheduler, where threads outnumber cores.
static double put_from_threads(struct Trial* trial) {
  if (trial->rank != kOrigin) return 0;
  atomic_bool stop = false;
  struct Worker workers[kThreads];
  const double start = clock_seconds();
  for (size_t i = 0; i < kThreads; ++i) {
    workers[i] = (struct Worker){.trial = trial, .first_cell = i * kCellsPerThread, .stop = &stop};
    if (pthread_create(&workers[i].thread, NULL, put_own_cells, &workers[i]) != 0) {
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
  }
  const struct timespec nap = {.tv_nsec = 10000000};
  while (clock_seconds() - start < 10 * trial->seconds) nanosleep(&nap, NULL);
  atomic_store(&stop, true);
  long puts = 0;
  for (size_t i = 0; i < kThreads; ++i) {
    pthread_join(workers[i].thread, NULL);
    puts += workers[i].puts;
  }
  return (clock_seconds() - start) * kThreads / (double)puts;
}

// Single atomics ---------------------------------------------------------------------------------

static int64_t add_one(struct Trial* trial) {
  const int64_t one = 1;
  int64_t old = -1;
  MPI_Fetch_and_op(&one, &old, MPI_INT64_T, kTarget, trial->places[kTarget], MPI_SUM,
                   trial->window.handle);
  MPI_Win_flush(kTarget, trial->window.handle);
  return old;
}

static void fetch_and_add(struct Trial* trial, long iterations) {
  if (trial->rank != kOrigin) return;
  for (long i = 0; i < iterations; ++i) trial->wrong |= add_one(trial) != trial->done + i;
}

static void compare_and_swap(struct Trial* trial, long iterations) {
  if (trial->rank != kOrigin) return;
  for (long i = 0; i < iterations; ++i) {
    const int64_t expected = trial->done + i;
    const int64_t next = expected + 1;
    int64_t old = -1;
    MPI_Compare_and_swap(&next, &expected, &old, MPI_INT64_T, kTarget, trial->places[kTarget],
                         trial->window.handle);
    MPI_Win_flush(kTarget, trial->window.handle);
    trial->wrong |= old != expected;
  }
}

static void expect_count(struct Trial* trial, unsigned char* image) {
  if (trial->rank == kTarget) memcpy(image, &trial->done, sizeof trial->done);
}

static void contend(struct Trial* trial, long iterations) {
  for (long i = 0; i < iterations; ++i) add_one(trial);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void expect_contended_count(struct Trial* trial, unsigned char* image) {
  const int64_t total = trial->done * trial->ranks;
  if (trial->rank == kTarget) memcpy(image, &total, sizeof total);
}

static void compute_for(double seconds) {
  const double end = clock_seconds() + seconds;
  while (clock_seconds() < end) continue;
}

static double add_to_busy_target(struct Trial* trial) {
  enum { kAdds = 20 };
  fetch_and_add(trial, 1);  // Takes lock_all's lock and opens a connection beforehand.
  trial->done = 1;
  MPI_Barrier(MPI_COMM_WORLD);
  compute_for(trial->rank == kTarget ? 0.3 : 0.01);  // The target has left MPI by then.
  const double start = clock_seconds();
  fetch_and_add(trial, kAdds);
  trial->done += kAdds;
  return (clock_seconds() - start) / kAdds;
}

// Accumulates ------------------------------------------------------------------------------------

// Small whole numbers, whose sums are exact.
static double operand(size_t index) { return (double)(1 + index % 97); }

void prepare_operands(struct Trial* trial) {
  for (size_t i = 0; i < trial->bytes / sizeof(double); ++i) {
    const double value = operand(i);
    memcpy(trial->buffer + i * sizeof value, &value, sizeof value);
  }
}

static void prepare_patch(struct Trial* trial) {
  prepare_operands(trial);
  MPI_Type_vector(doubles_in(trial) / kPatchSide, kPatchSide, kPatchRow, MPI_DOUBLE, &trial->type);
  MPI_Type_commit(&trial->type);
}

void sum_doubles(struct Trial* trial, long iterations) {
  if (trial->rank != kOrigin) return;
  const bool patch = trial->type != MPI_DATATYPE_NULL;
  const int count = doubles_in(trial);
  for (long i = 0; i < iterations; ++i) {
    MPI_Accumulate(trial->buffer, count, MPI_DOUBLE, kTarget, trial->places[kTarget],
                   patch ? 1 : count, patch ? trial->type : MPI_DOUBLE, MPI_SUM,
                   trial->window.handle);
    MPI_Win_flush(kTarget, trial->window.handle);
  }
}

void expect_sums(struct Trial* trial, unsigned char* image) {
  if (trial->rank != kTarget) return;
  const size_t row = trial->type != MPI_DATATYPE_NULL ? kPatchRow : kPatchSide;
  for (size_t i = 0; i < trial->bytes / sizeof(double); ++i) {
    const double sum = operand(i) * (double)trial->done;
    memcpy(image + (i / kPatchSide * row + i % kPatchSide) * sizeof sum, &sum, sizeof sum);
  }
}

static void replace_bytes(struct Trial* trial, long iterations) {
  if (trial->rank != kOrigin) return;
  const int bytes = (int)trial->bytes;
  for (long i = 0; i < iterations; ++i) {
    MPI_Accumulate(trial->buffer, bytes, MPI_BYTE, kTarget, trial->places[kTarget], bytes, MPI_BYTE,
                   MPI_REPLACE, trial->window.handle);
    MPI_Win_flush(kTarget, trial->window.handle);
  }
}

// Synchronisation --------------------------------------------------------------------------------

static void put_under_lock(struct Trial* trial, long iterations) {
  if (trial->rank != kOrigin) return;
  for (long i = 0; i < iterations; ++i) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, kTarget, 0, trial->window.handle);
    put_cell(trial, kTarget, 0);
    MPI_Win_unlock(kTarget, trial->window.handle);
  }
}

// An MPI that does not know the key ignores it.
static void defer_locks(struct Trial* trial) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "plumb_locks", "deferred");
  MPI_Win_set_info(trial->window.handle, info);
  MPI_Info_free(&info);
}

// Every rank below `origins` puts to the next.
static void put_between_fences(struct Trial* trial, long iterations, int origins) {
  MPI_Win_fence(MPI_MODE_NOPRECEDE, trial->window.handle);
  for (long left = iterations; left > 0; --left) {
    if (trial->rank < origins) put_cell(trial, (trial->rank + 1) % trial->ranks, 0);
    MPI_Win_fence(left == 1 ? MPI_MODE_NOSUCCEED : 0, trial->window.handle);
  }
}

static void put_and_fence(struct Trial* trial, long iterations) {
  put_between_fences(trial, iterations, 1);
}

static void put_round_ring(struct Trial* trial, long iterations) {
  put_between_fences(trial, iterations, trial->ranks);
}

static void put_between_neighbors(struct Trial* trial, long iterations) {
  if (trial->rank > kTarget) return;
  const int other = trial->rank == kOrigin ? kTarget : kOrigin;
  MPI_Group neighbor = group_of(&other, 1);
  for (long i = 0; i < iterations; ++i) {
    if (trial->rank == kOrigin) {
      MPI_Win_start(neighbor, 0, trial->window.handle);
      put_cell(trial, kTarget, 0);
      MPI_Win_complete(trial->window.handle);
    } else {
      MPI_Win_post(neighbor, 0, trial->window.handle);
      MPI_Win_wait(trial->window.handle);
    }
  }
  MPI_Group_free(&neighbor);
}

static void flush_nothing(struct Trial* trial, long iterations) {
  if (trial->rank != kOrigin) return;
  for (long i = 0; i < iterations; ++i) MPI_Win_flush_local_all(trial->window.handle);
}

const struct BenchCase kOperationCases[] = {
    {.name = "put", .bytes = kCell, .any_size = true, .run = put_bytes, .expect = expect_buffer},
    {.name = "get",
     .bytes = kCell,
     .any_size = true,
     .prepare = prepare_get,
     .run = get_bytes,
     .expect = expect_buffer_everywhere},
    {.name = "memcpy",
     .bytes = kCell,
     .any_size = true,
     .run = copy_locally,
     .expect = expect_local_copy},
    {.name = "burst", .bytes = 64 * kCell, .run = put_burst, .expect = expect_buffer},
    {.name = "strided",
     .bytes = 1024 * kCell,
     .spread = 2,
     .prepare = prepare_every_second,
     .run = put_typed,
     .expect = expect_every_second},
    {.name = "threads",
     .bytes = kThreadBytes,
     .threads = true,
     .measure = put_from_threads,
     .expect = expect_buffer},
    {.name = "fetch-add", .bytes = kCell, .run = fetch_and_add, .expect = expect_count},
    {.name = "cas", .bytes = kCell, .run = compare_and_swap, .expect = expect_count},
    {.name = "counter",
     .bytes = kCell,
     .least_batch = 64,
     .run = contend,
     .expect = expect_contended_count},
    {.name = "busy", .bytes = kCell, .measure = add_to_busy_target, .expect = expect_count},
    {.name = "sum",
     .bytes = 8192 * kCell,
     .any_size = true,
     .prepare = prepare_operands,
     .run = sum_doubles,
     .expect = expect_sums},
    {.name = "patch",
     .bytes = kPatchBytes,
     .spread = kPatchRow / kPatchSide,
     .prepare = prepare_patch,
     .run = sum_doubles,
     .expect = expect_sums},
    {.name = "replace",
     .bytes = 4096,
     .any_size = true,
     .run = replace_bytes,
     .expect = expect_buffer},
    {.name = "lock",
     .bytes = kCell,
     .own_epochs = true,
     .run = put_under_lock,
     .expect = expect_buffer},
    {.name = "deferred-lock",
     .bytes = kCell,
     .own_epochs = true,
     .prepare = defer_locks,
     .run = put_under_lock,
     .expect = expect_buffer},
    {.name = "fence",
     .bytes = kCell,
     .own_epochs = true,
     .least_batch = 16,
     .run = put_and_fence,
     .expect = expect_buffer},
    {.name = "ring",
     .bytes = kCell,
     .own_epochs = true,
     .least_batch = 16,
     .run = put_round_ring,
     .expect = expect_buffer_everywhere},
    {.name = "pscw",
     .bytes = kCell,
     .own_epochs = true,
     .run = put_between_neighbors,
     .expect = expect_buffer},
    {.name = "idle-flush", .bytes = kCell, .run = flush_nothing},
    {0},
};
