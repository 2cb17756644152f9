#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
  kPage = 4096,
  kSparePages = 3,  // To reach a page boundary, to round up, and to catch writes past the data.
  kUsualBatches = 15,
  kLeastBatches = 3,
  kMostBatches = 64,
};

double clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void* allocate_zeroed(size_t bytes) {
  void* memory = calloc(bytes, 1);
  if (memory == NULL) {
    fprintf(stderr, "cannot allocate %zu bytes\n", bytes);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  return memory;
}

MPI_Group group_of(const int* ranks, int count) {
  MPI_Group world;
  MPI_Group group;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, count, ranks, &group);
  MPI_Group_free(&world);
  return group;
}

static bool is_dynamic(enum Flavor flavor) {
  return flavor == kDynamic || flavor == kDynamicMalloc;
}
static bool is_on_malloc(enum Flavor flavor) {
  return flavor == kCreated || flavor == kDynamicMalloc;
}

struct Window open_window(enum Flavor flavor, size_t bytes) {
  struct Window window;
  const MPI_Aint size = (MPI_Aint)bytes;
  if (flavor == kAllocated) {
    MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.memory, &window.handle);
    return window;
  }
  if (flavor == kShared) {
    MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.memory, &window.handle);
    return window;
  }
  if (is_on_malloc(flavor)) {
    window.memory = allocate_zeroed(bytes);
  } else {
    MPI_Alloc_mem(size, MPI_INFO_NULL, &window.memory);
  }
  if (is_dynamic(flavor)) {
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.handle);
    MPI_Win_attach(window.handle, window.memory, size);
  } else {
    MPI_Win_create(window.memory, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.handle);
  }
  return window;
}

void close_window(enum Flavor flavor, struct Window* window) {
  if (is_dynamic(flavor)) MPI_Win_detach(window->handle, window->memory);
  MPI_Win_free(&window->handle);
  if (is_on_malloc(flavor)) {
    free(window->memory);
  } else if (flavor == kAllocMem || flavor == kDynamic) {
    MPI_Free_mem(window->memory);
  }
}

void expect_buffer(struct Trial* trial, unsigned char* image) {
  if (trial->rank == kTarget) memcpy(image, trial->buffer, trial->bytes);
}

void expect_buffer_everywhere(struct Trial* trial, unsigned char* image) {
  memcpy(image, trial->buffer, trial->bytes);
}

void accept_contents(struct Trial* trial, unsigned char* image) {
  memcpy(image, trial->exposed, trial->bytes);
}

void prepare_get(struct Trial* trial) {
  memcpy(trial->exposed, trial->buffer, trial->bytes);
  if (trial->rank == kOrigin) memset(trial->buffer, 0, trial->bytes);
}

static unsigned char* past_page_boundary(void* memory, size_t offset) {
  return (unsigned char*)memory + (-(uintptr_t)memory % kPage) + offset;
}

static int compare_times(const void* a, const void* b) {
  const double left = *(const double*)a;
  const double right = *(const double*)b;
  return (left > right) - (left < right);
}

// Doubles the batch until it is long enough to time, and then takes the median of such batches. A
// case that is far too slow for its time gives what it has.
static double median_time(const struct BenchCase* which, struct Trial* trial) {
  double times[kMostBatches];
  int batches = 0;
  bool warm = false;
  long iterations = which->least_batch > 0 ? which->least_batch : 1;
  const double begin = clock_seconds();
  for (;;) {
    MPI_Bcast(&iterations, 1, MPI_LONG, kOrigin, MPI_COMM_WORLD);
    if (iterations == 0) break;
    const double start = clock_seconds();
    which->run(trial, iterations);
    const double end = clock_seconds();
    trial->done += iterations;
    if (trial->rank != kOrigin) continue;

    // A batch that was only long because the system interrupted it must not end the doubling.
    if (end - start < trial->seconds / kUsualBatches / 2) {
      iterations *= 2;
      batches = 0;
    } else if (warm) {
      times[batches++] = (end - start) / (double)iterations;
    }
    warm = true;
    const double spent = (end - begin) / trial->seconds;
    const int enough = spent > 10 ? 1 : spent > 1 ? kLeastBatches : kMostBatches;
    if (batches >= enough) iterations = 0;
  }
  if (batches == 0) return 0;
  qsort(times, (size_t)batches, sizeof times[0], compare_times);
  return times[batches / 2];
}

static double read_counter(const char* path) {
  char text[32];
  FILE* file = fopen(path, "r");
  const bool known = file != NULL && fgets(text, sizeof text, file) != NULL;
  if (file != NULL) fclose(file);
  if (known) return strtod(text, NULL);
  fprintf(stderr, "cannot read a count from %s\n", path);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  return 0;
}

// Connecting, keep-alives and packets that the card sends again only ever add to a batch.
static double fewest_packets(const struct BenchCase* which, struct Trial* trial) {
  enum { kBatches = 3, kIterations = 32 };
  double fewest = 0;
  for (int batch = 0; batch < kBatches; ++batch) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double before = read_counter(trial->counter);
    which->run(trial, kIterations);
    const double packets = read_counter(trial->counter) - before;
    if (batch == 0 || packets < fewest) fewest = packets;
    trial->done += kIterations;
  }
  return fewest / kIterations;
}

static double figure_of(const struct BenchCase* which, struct Trial* trial) {
  if (trial->unsupported) return 0;
  if (which->measure != NULL) return which->measure(trial);
  return trial->counter != NULL ? fewest_packets(which, trial) : median_time(which, trial);
}

static void expose(struct Trial* trial, size_t bytes) {
  trial->window = open_window(trial->flavor, bytes);
  trial->exposed = past_page_boundary(trial->window.memory, trial->target_offset);
  MPI_Aint place = trial->exposed - (unsigned char*)trial->window.memory;
  if (is_dynamic(trial->flavor)) MPI_Get_address(trial->exposed, &place);
  trial->places = allocate_zeroed((size_t)trial->ranks * sizeof place);
  MPI_Allgather(&place, 1, MPI_AINT, trial->places, 1, MPI_AINT, MPI_COMM_WORLD);
}

static double run_on_window(const struct BenchCase* which, struct Trial* trial) {
  const size_t data = trial->bytes * (which->spread > 0 ? which->spread : 1);
  // Whole pages: MPICH 4.0 misplaces data in an allocated window of an odd size.
  const size_t window_bytes = ((trial->target_offset + data) / kPage + kSparePages) * kPage;
  expose(trial, window_bytes);
  const MPI_Win window = trial->window.handle;
  unsigned char* memory = trial->window.memory;

  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, trial->rank, 0, window);
  memset(memory, 0, window_bytes);
  if (which->prepare != NULL) which->prepare(trial);
  MPI_Win_unlock(trial->rank, window);
  MPI_Barrier(MPI_COMM_WORLD);

  if (!which->own_epochs) MPI_Win_lock_all(0, window);
  const double figure = figure_of(which, trial);
  if (!which->own_epochs) MPI_Win_unlock_all(window);
  if (which->finish != NULL) which->finish();
  MPI_Barrier(MPI_COMM_WORLD);

  unsigned char* image = allocate_zeroed(window_bytes);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, trial->rank, 0, window);
  if (which->expect != NULL && !trial->unsupported)
    which->expect(trial, image + (trial->exposed - memory));
  trial->wrong |= memcmp(memory, image, window_bytes) != 0;
  MPI_Win_unlock(trial->rank, window);
  MPI_Barrier(MPI_COMM_WORLD);

  free(image);
  free(trial->places);
  close_window(trial->flavor, &trial->window);
  return figure;
}

bool run_trial(const struct BenchCase* which, struct Trial* trial, double* figure) {
  MPI_Comm_rank(MPI_COMM_WORLD, &trial->rank);
  MPI_Comm_size(MPI_COMM_WORLD, &trial->ranks);
  trial->variant = which->variant;
  trial->type = MPI_DATATYPE_NULL;
  void* private_memory = allocate_zeroed(kPage + trial->origin_offset + trial->bytes);
  trial->buffer = past_page_boundary(private_memory, trial->origin_offset);
  for (size_t i = 0; i < trial->bytes; ++i) trial->buffer[i] = (unsigned char)(1 + i % 251);

  *figure = which->no_window ? figure_of(which, trial) : run_on_window(which, trial);

  if (trial->type != MPI_DATATYPE_NULL) MPI_Type_free(&trial->type);
  free(private_memory);
  int wrong = trial->wrong;
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  return !wrong;
}
