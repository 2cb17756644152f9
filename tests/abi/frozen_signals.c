// A client of the release that added signals and values. Add to it, but change nothing: a line that
// stops compiling or working would break someone's program.

#include <plumb/plumb.h>
#include <stddef.h>

// A declaration that differs from the header's is an error.
plumb_status plumb_all_to_all(plumb_team, const void*, void*, int64_t);
plumb_status plumb_atomic_fetch_and_op(plumb_window, int, int64_t, const void*, void*, plumb_type,
                                       plumb_op);
plumb_status plumb_atomic_compare_and_swap(plumb_window, int, int64_t, const void*, const void*,
                                           void*, plumb_type);
plumb_status plumb_put_signal(plumb_window, int, int64_t, const void*, int64_t, int, int64_t);
plumb_status plumb_put_signal_layout(plumb_window, int, int64_t, plumb_layout, const void*,
                                     plumb_layout, int, int64_t);
plumb_status plumb_signal(plumb_window, int, int, int64_t);
plumb_status plumb_signal_wait(plumb_window, int, int64_t);
plumb_status plumb_signal_wait_any(plumb_window, const int*, const int64_t*, int, int*);
plumb_status plumb_signal_count(plumb_window, int, int64_t*);
plumb_status plumb_try_lock(plumb_window, int, plumb_lock_kind, int, bool*);

_Static_assert(PLUMB_SHORT_SOURCE == 64, "a constant has changed");

static void require(bool condition) {
  if (!condition) plumb_abort(1);
}

int main(void) {
  plumb_team world;
  plumb_window window;
  void* base = NULL;
  require(plumb_init(&world) == PLUMB_OK && plumb_team_size(world) == 2);
  require(plumb_window_allocate(world, 24, 0, "plumb_signals=20", &base, &window) == PLUMB_OK);
  const int64_t* cells = base;
  const int other = 1 - plumb_team_rank(world);

  bool acquired = false;
  require(plumb_try_lock(window, other, PLUMB_SHARED, 0, &acquired) == PLUMB_OK && acquired);
  const plumb_layout cell = plumb_contiguous(1, PLUMB_INT64);
  require(plumb_put_signal(window, other, 0, &(int64_t){5}, 8, 19, 1) == PLUMB_OK);
  require(plumb_put_signal_layout(window, other, 8, cell, &(int64_t){6}, cell, 19, 2) == PLUMB_OK);
  require(plumb_signal(window, other, 0, 4) == PLUMB_OK);

  int which = -1;
  int64_t value = 0;
  require(plumb_signal_wait(window, 19, 3) == PLUMB_OK && cells[0] == 5 && cells[1] == 6);
  require(plumb_signal_wait_any(window, (int[]){1, 0}, (int64_t[]){1, 1}, 2, &which) == PLUMB_OK);
  require(plumb_signal_count(window, 0, &value) == PLUMB_OK && which == 1 && value == 4);

  const int64_t two = 2;
  require(plumb_atomic_fetch_and_op(window, other, 16, &two, &value, PLUMB_INT64, PLUMB_SUM) ==
              PLUMB_OK &&
          value == 0);
  require(plumb_atomic_compare_and_swap(window, other, 16, &two, &two, &value, PLUMB_INT64) ==
              PLUMB_OK &&
          value == 2);
  require(plumb_unlock(window, other) == PLUMB_OK);

  int blocks[] = {other, other};
  require(plumb_all_to_all(world, blocks, blocks, sizeof(int)) == PLUMB_OK);
  require(blocks[0] == 1 && blocks[1] == 0);
  return plumb_finalize() == PLUMB_OK ? 0 : 1;
}
