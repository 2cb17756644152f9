// The cases that measure memory, idle processor time and the cost of making things.

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cases.h"
#include "operations.h"

static double largest(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

// A size in /proc/self/status, such as "VmRSS:".
static double status_bytes(struct Trial* trial, const char* key) {
  double kibibytes = 0;
  FILE* status = fopen("/proc/self/status", "r");
  if (status != NULL) {
    char line[256];
    while (fgets(line, sizeof line, status) != NULL) {
      if (strncmp(line, key, strlen(key)) == 0) kibibytes = strtod(line + strlen(key), NULL);
    }
    fclose(status);
  }
  trial->wrong |= kibibytes == 0;
  return 1024 * kibibytes;
}

static double heap_bytes(void) {
  const struct mallinfo2 heap = mallinfo2();
  return (double)(heap.uordblks + heap.hblkhd);
}

static double resident(struct Trial* trial) {
  MPI_Barrier(MPI_COMM_WORLD);
  return largest(status_bytes(trial, "VmRSS:"));
}

// Enough traffic to touch every ring and buffer.
static double resident_after_use(struct Trial* trial) {
  trial->done = 1000;
  sum_doubles(trial, trial->done);
  return resident(trial);
}

static double peak_growth(struct Trial* trial) {
  const double before = status_bytes(trial, "VmRSS:");
  MPI_Barrier(MPI_COMM_WORLD);
  trial->done = 2;
  sum_doubles(trial, trial->done);
  MPI_Barrier(MPI_COMM_WORLD);
  return largest(status_bytes(trial, "VmHWM:") - before);
}

static double heap_for_layout(struct Trial* trial) {
  const double before = heap_bytes();
  prepare_every_second(trial);
  put_typed(trial, 1);
  return heap_bytes() - before;
}

static double processor_time_asleep(struct Trial* trial) {
  const struct timespec settle = {.tv_nsec = 50000000};
  const struct timespec nap = {.tv_nsec = 250000000};
  put_bytes(trial, 100);
  MPI_Barrier(MPI_COMM_WORLD);
  nanosleep(&settle, NULL);
  const clock_t before = clock();
  nanosleep(&nap, NULL);
  return largest((double)(clock() - before) / CLOCKS_PER_SEC);
}

static void allocate_and_free(struct Trial* trial, long iterations) {
  for (long i = 0; i < iterations; ++i) {
    struct Window window = open_window(trial->flavor, trial->bytes);
    close_window(trial->flavor, &window);
  }
}

// Has `count` small windows open at once. Returns the bytes of heap that each then took.
static double hold_windows(struct Trial* trial, size_t count) {
  struct Window* windows = allocate_zeroed(count * sizeof *windows);
  const double before = heap_bytes();
  for (size_t i = 0; i < count; ++i) windows[i] = open_window(trial->flavor, sizeof(double));
  const double grown = heap_bytes() - before;
  for (size_t i = 0; i < count; ++i) close_window(trial->flavor, &windows[i]);
  free(windows);
  return grown / (double)count;
}

// In these three cases the size is a number of windows or regions.
static double heap_per_window(struct Trial* trial) {
  struct Window first = open_window(trial->flavor, 1);  // Bears the costs that come only once.
  const double each = hold_windows(trial, trial->bytes);
  close_window(trial->flavor, &first);
  return largest(each);
}

static void make_windows(struct Trial* trial, long iterations) {
  for (long i = 0; i < iterations; ++i) hold_windows(trial, trial->bytes);
}

// Every rank attaches regions of one byte, and the origin puts to each of the target's.
static void use_regions(struct Trial* trial, long iterations) {
  const size_t count = trial->bytes;
  unsigned char* memory = allocate_zeroed(count);
  MPI_Win window;
  MPI_Aint first;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Get_address(memory, &first);
  for (long round = 0; round < iterations; ++round) {
    memset(memory, 0, count);
    for (size_t i = 0; i < count; ++i) MPI_Win_attach(window, memory + i, 1);
    MPI_Bcast(&first, 1, MPI_AINT, kTarget, MPI_COMM_WORLD);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    for (size_t i = 0; i < count && trial->rank == kOrigin; ++i) {
      MPI_Put(trial->buffer + i, 1, MPI_BYTE, kTarget, first + (MPI_Aint)i, 1, MPI_BYTE, window);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    trial->wrong |= trial->rank == kTarget && memcmp(memory, trial->buffer, count) != 0;
    for (size_t i = 0; i < count; ++i) MPI_Win_detach(window, memory + i);
  }
  MPI_Win_free(&window);
  free(memory);
}

const struct BenchCase kResourceCases[] = {
    {.name = "allocate", .bytes = 65536, .no_window = true, .run = allocate_and_free},
    {.name = "windows", .bytes = 100, .any_size = true, .no_window = true, .run = make_windows},
    {.name = "regions", .bytes = 1000, .any_size = true, .no_window = true, .run = use_regions},
    {.name = "window-heap", .bytes = 50, .no_window = true, .measure = heap_per_window},
    {.name = "resident-bare", .bytes = 1, .no_window = true, .measure = resident},
    {.name = "resident",
     .bytes = 4096,
     .prepare = prepare_operands,
     .measure = resident_after_use,
     .expect = expect_sums},
    {.name = "staging",
     .bytes = 64 << 20,
     .prepare = prepare_operands,
     .measure = peak_growth,
     .expect = expect_sums},
    {.name = "layout-heap",
     .bytes = 8 << 20,
     .spread = 2,
     .measure = heap_for_layout,
     .expect = expect_every_second},
    {.name = "asleep", .bytes = 8, .measure = processor_time_asleep, .expect = expect_buffer},
    {0},
};
