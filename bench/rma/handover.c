// Two ranks pass a message to and fro, in each of the ways to say "here is data, now use it". An
// iteration is a round trip. Every message bears its round's number, and is checked as it arrives.

#include <dlfcn.h>
#include <string.h>

#include "cases.h"

enum { kMessageBytes = 256, kFlagPlace = kMessageBytes };

typedef void Step(struct Trial* trial, int other, int64_t round);

// At both ends, so that half of a message does not pass for a whole one.
static void stamp(unsigned char* message, int64_t round) {
  memcpy(message, &round, sizeof round);
  memcpy(message + kMessageBytes - sizeof round, &round, sizeof round);
}

static void check_message(struct Trial* trial, const unsigned char* message) {
  trial->wrong |= memcmp(message, trial->buffer, kMessageBytes) != 0;
}

static void exchange(struct Trial* trial, long iterations, Step* give, Step* take) {
  if (trial->rank > kTarget) return;
  for (int64_t round = trial->done + 1; round <= trial->done + iterations; ++round) {
    stamp(trial->buffer, round);
    if (trial->rank == kOrigin) {
      give(trial, kTarget, round);
      take(trial, kTarget, round);
    } else {
      take(trial, kOrigin, round);
      give(trial, kOrigin, round);
    }
  }
}

static void expect_message(struct Trial* trial, unsigned char* image) {
  if (trial->rank <= kTarget) memcpy(image, trial->buffer, kMessageBytes);
}

// MPI 3's flag idiom -----------------------------------------------------------------------------

static void put_and_raise_flag(struct Trial* trial, int other, int64_t round) {
  const MPI_Win window = trial->window.handle;
  const MPI_Aint place = trial->places[other];
  MPI_Put(trial->buffer, kMessageBytes, MPI_BYTE, other, place, kMessageBytes, MPI_BYTE, window);
  MPI_Win_flush(other, window);
  MPI_Accumulate(&round, 1, MPI_INT64_T, other, place + kFlagPlace, 1, MPI_INT64_T, MPI_REPLACE,
                 window);
  MPI_Win_flush(other, window);
}

static void poll_flag(struct Trial* trial, int other, int64_t round) {
  (void)other;
  const MPI_Win window = trial->window.handle;
  const int64_t unused = 0;
  int64_t flag = 0;
  while (flag < round) {
    MPI_Fetch_and_op(&unused, &flag, MPI_INT64_T, trial->rank,
                     trial->places[trial->rank] + kFlagPlace, MPI_NO_OP, window);
    MPI_Win_flush(trial->rank, window);
  }
  MPI_Win_sync(window);
  check_message(trial, trial->exposed);
}

static void exchange_by_flag(struct Trial* trial, long iterations) {
  exchange(trial, iterations, put_and_raise_flag, poll_flag);
}

static void expect_message_and_flag(struct Trial* trial, unsigned char* image) {
  expect_message(trial, image);
  if (trial->rank <= kTarget) memcpy(image + kFlagPlace, &trial->done, sizeof trial->done);
}

// plumb's signalled put --------------------------------------------------------------------------

// The calls of <plumb/mpi.h>. They are looked up, so that one binary runs with and without plumb.
static int (*put_signal)(const void* origin, int count, MPI_Datatype type, int rank,
                         MPI_Aint displacement, int target_count, MPI_Datatype target_type,
                         int signal, int64_t amount, MPI_Win window);
static int (*signal_wait)(int signal, int64_t count, MPI_Win window);

// ISO C has no cast from an object's address to a function's.
static bool look_up(const char* name, void* function) {
  void* program = dlopen(NULL, RTLD_LAZY);
  void* symbol = dlsym(program, name);
  memcpy(function, &symbol, sizeof symbol);
  dlclose(program);
  return symbol != NULL;
}

static bool has_signals(MPI_Win window) {
  MPI_Info info;
  int length;
  int found;
  MPI_Win_get_info(window, &info);
  MPI_Info_get_valuelen(info, "plumb_signals", &length, &found);
  MPI_Info_free(&info);
  return found;
}

static void find_signals(struct Trial* trial) {
  trial->unsupported = !has_signals(trial->window.handle) ||
                       !look_up("plumb_mpi_put_signal", &put_signal) ||
                       !look_up("plumb_mpi_signal_wait", &signal_wait);
}

static void put_with_signal(struct Trial* trial, int other, int64_t round) {
  (void)round;
  put_signal(trial->buffer, kMessageBytes, MPI_BYTE, other, trial->places[other], kMessageBytes,
             MPI_BYTE, 0, 1, trial->window.handle);
  MPI_Win_flush_local(other, trial->window.handle);  // The next round stamps the buffer.
}

static void await_signal(struct Trial* trial, int other, int64_t round) {
  (void)other;
  signal_wait(0, round, trial->window.handle);
  check_message(trial, trial->exposed);
}

static void exchange_by_signal(struct Trial* trial, long iterations) {
  exchange(trial, iterations, put_with_signal, await_signal);
}

// Send and receive -------------------------------------------------------------------------------

static void send_message(struct Trial* trial, int other, int64_t round) {
  (void)round;
  MPI_Send(trial->buffer, kMessageBytes, MPI_BYTE, other, 0, MPI_COMM_WORLD);
}

static void receive_message(struct Trial* trial, int other, int64_t round) {
  (void)round;
  static unsigned char message[kMessageBytes];
  MPI_Recv(message, kMessageBytes, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  check_message(trial, message);
}

static void exchange_by_send(struct Trial* trial, long iterations) {
  exchange(trial, iterations, send_message, receive_message);
}

const struct BenchCase kHandoverCases[] = {
    {.name = "flag",
     .bytes = kMessageBytes,
     .spread = 2,
     .run = exchange_by_flag,
     .expect = expect_message_and_flag},
    {.name = "signal",
     .bytes = kMessageBytes,
     .prepare = find_signals,
     .run = exchange_by_signal,
     .expect = expect_message},
    {.name = "send", .bytes = kMessageBytes, .no_window = true, .run = exchange_by_send},
    {0},
};
