// Wrong programs of the C API, each with a right twin, for three ranks. See mpi_cases.c.

#include <plumb/plumb.h>
#include <stdio.h>
#include <stdlib.h>

enum { kCells = 64 };

static plumb_team world;
static int rank;
static bool mended;
static plumb_window window;
static volatile int64_t* cells;
static volatile int64_t sink;
static const int64_t one = 1;

static void must(plumb_status status) {
  if (status == PLUMB_OK) return;
  fprintf(stderr, "%s\n", plumb_last_error());
  plumb_abort(1);
}

static void only_long_sources_last(void) {
  static int64_t values[16];
  if (rank == 0) must(plumb_put(window, 1, 0, values, mended ? 64 : 72));  // !
  ((volatile int64_t*)values)[3] += 1;
}

static void barrier_without_flush(void) {
  int64_t value = 0;
  if (rank == 0) must(plumb_put(window, 1, 0, &one, 8));  // !
  if (mended) must(plumb_flush_all(window));
  must(plumb_barrier(world));
  if (rank == 2) must(plumb_get(window, 1, 0, &value, 8));  // !
  must(plumb_flush_all(window));
}

static void signal_covers_only_its_put(void) {
  int64_t value = 0;
  if (rank == 0) {
    must(plumb_put(window, 1, 8, &one, 8));  // !
    must(mended ? plumb_signal(window, 1, 0, 1) : plumb_put_signal(window, 1, 0, &one, 8, 0, 1));
  } else if (rank == 1) {
    must(plumb_signal_wait(window, 0, 1));
    must(plumb_get(window, 1, 8, &value, 8));  // !
    must(plumb_flush(window, 1));
  }
}

static void too_few_signals_awaited(void) {
  if (rank == 0) {
    must(plumb_put_signal(window, 1, 8, &one, 8, 0, 1));
    must(plumb_put_signal(window, 1, 0, &one, 8, 0, 1));  // !
  } else if (rank == 1) {
    must(plumb_signal_wait(window, 0, mended ? 2 : 1));
    sink = cells[0];  // !
  }
}

static void overwritten_without_answer(void) {
  int64_t value = 0;
  if (rank == 0) {
    must(plumb_put_signal(window, 1, 0, &one, 8, 0, 1));
    must(plumb_flush(window, 1));
    if (mended) must(plumb_signal_wait(window, 1, 1));
    must(plumb_put(window, 1, 0, &one, 8));  // !
  } else if (rank == 1) {
    must(plumb_signal_wait(window, 0, 1));
    must(plumb_get(window, 1, 0, &value, 8));  // !
    must(plumb_flush(window, 1));
    must(plumb_signal(window, 0, 1, 1));
  }
}

typedef struct {
  const char* name;
  void (*run)(void);
  const char* rule;
} Case;

#define CASE(name, rule) \
  { #name, name, rule }
static const Case kCases[] = {
    CASE(only_long_sources_last, "buffer-in-use"),
    CASE(barrier_without_flush, "remote-race"),
    CASE(signal_covers_only_its_put, "remote-race"),
    CASE(too_few_signals_awaited, "local-race watched"),
    CASE(overwritten_without_answer, "remote-race"),
};

int main(void) {
  must(plumb_init(&world));
  rank = plumb_team_rank(world);
  for (size_t i = 0; i < sizeof kCases / sizeof *kCases; ++i) {
    if (rank == 0) printf("case %s %s\n", kCases[i].name, kCases[i].rule);
    for (int twin = 1; twin >= 0; --twin) {
      char info[80];
      void* memory = NULL;
      mended = twin != 0;
      snprintf(info, sizeof info, "plumb_name=%s%s", kCases[i].name, mended ? "-mended" : "");
      must(plumb_window_allocate(world, kCells * sizeof *cells, 0, info, &memory, &window));
      cells = memory;
      must(plumb_lock_all(window, 0));
      kCases[i].run();
      must(plumb_unlock_all(window));
      must(plumb_window_free(&window));
    }
  }
  must(plumb_finalize());
  return 0;
}
