// The sweep's cases: a put, get or accumulate of any size, under each kind of synchronisation.

#include "cases.h"
#include "operations.h"

enum { kPut, kGet, kAccumulate };  // The variants.
enum { kMebibyte = 1 << 20 };

// An accumulate sums doubles, or bytes where no double fits.
static bool sums_doubles(const struct Trial* trial) { return trial->bytes % sizeof(double) == 0; }

static void prepare_data(struct Trial* trial) {
  // Or the longest copies would be timed before the caches are warm.
  if (trial->bytes > kMebibyte) trial->seconds *= (double)trial->bytes / kMebibyte;
  if (trial->variant == kGet) prepare_get(trial);
  if (trial->variant == kAccumulate && sums_doubles(trial)) prepare_operands(trial);
}

static inline void operate(struct Trial* trial) {
  const MPI_Win window = trial->window.handle;
  const MPI_Aint place = trial->places[kTarget];
  const int bytes = (int)trial->bytes;
  if (trial->variant == kPut) {
    MPI_Put(trial->buffer, bytes, MPI_BYTE, kTarget, place, bytes, MPI_BYTE, window);
  } else if (trial->variant == kGet) {
    MPI_Get(trial->buffer, bytes, MPI_BYTE, kTarget, place, bytes, MPI_BYTE, window);
  } else {
    const MPI_Datatype type = sums_doubles(trial) ? MPI_DOUBLE : MPI_UNSIGNED_CHAR;
    const int count = sums_doubles(trial) ? bytes / (int)sizeof(double) : bytes;
    MPI_Accumulate(trial->buffer, count, type, kTarget, place, count, type, MPI_SUM, window);
  }
}

static void expect_data(struct Trial* trial, unsigned char* image) {
  if (trial->variant == kPut) {
    expect_buffer(trial, image);
  } else if (trial->variant == kGet) {
    expect_buffer_everywhere(trial, image);
  } else if (sums_doubles(trial)) {
    expect_sums(trial, image);
  } else if (trial->rank == kTarget) {
    for (size_t i = 0; i < trial->bytes; ++i) {
      image[i] = (unsigned char)(trial->buffer[i] * trial->done);
    }
  }
}

static void with_flush(struct Trial* trial, long iterations) {
  if (trial->rank != kOrigin) return;
  for (long i = 0; i < iterations; ++i) {
    operate(trial);
    MPI_Win_flush(kTarget, trial->window.handle);
  }
}

static void with_lock(struct Trial* trial, long iterations) {
  if (trial->rank != kOrigin) return;
  for (long i = 0; i < iterations; ++i) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, kTarget, 0, trial->window.handle);
    operate(trial);
    MPI_Win_unlock(kTarget, trial->window.handle);
  }
}

static void with_fence(struct Trial* trial, long iterations) {
  MPI_Win_fence(MPI_MODE_NOPRECEDE, trial->window.handle);
  for (long left = iterations; left > 0; --left) {
    if (trial->rank == kOrigin) operate(trial);
    MPI_Win_fence(left == 1 ? MPI_MODE_NOSUCCEED : 0, trial->window.handle);
  }
}

static void with_pscw(struct Trial* trial, long iterations) {
  if (trial->rank > kTarget) return;
  const int other = trial->rank == kOrigin ? kTarget : kOrigin;
  MPI_Group neighbor = group_of(&other, 1);
  for (long i = 0; i < iterations; ++i) {
    if (trial->rank == kOrigin) {
      MPI_Win_start(neighbor, 0, trial->window.handle);
      operate(trial);
      MPI_Win_complete(trial->window.handle);
    } else {
      MPI_Win_post(neighbor, 0, trial->window.handle);
      MPI_Win_wait(trial->window.handle);
    }
  }
  MPI_Group_free(&neighbor);
}

#define CELL(title, operation, synchronised, epochs)                                              \
  {                                                                                               \
    .name = (title), .variant = (operation), .bytes = 8, .any_size = true, .brief = true,         \
    .own_epochs = (epochs), .prepare = prepare_data, .run = (synchronised), .expect = expect_data \
  }

const struct BenchCase kSweepCases[] = {
    CELL("put-flush", kPut, with_flush, false),
    CELL("put-lock", kPut, with_lock, true),
    CELL("put-fence", kPut, with_fence, true),
    CELL("put-pscw", kPut, with_pscw, true),
    CELL("get-flush", kGet, with_flush, false),
    CELL("get-lock", kGet, with_lock, true),
    CELL("get-fence", kGet, with_fence, true),
    CELL("get-pscw", kGet, with_pscw, true),
    CELL("accumulate-flush", kAccumulate, with_flush, false),
    CELL("accumulate-lock", kAccumulate, with_lock, true),
    CELL("accumulate-fence", kAccumulate, with_fence, true),
    CELL("accumulate-pscw", kAccumulate, with_pscw, true),
    {0},
};
