// Makes a window and a reduction, as the halo example does, and then one more collective call:
// "barrier", "fence", "window" or "none".

#include <plumb/plumb.h>
#include <stdio.h>
#include <string.h>

static void check(plumb_status status) {
  if (status == PLUMB_OK) return;
  fprintf(stderr, "%s\n", plumb_last_error());
  plumb_abort(1);
}

int main(int argc, char** argv) {
  const char* call = argc > 1 ? argv[1] : "none";
  plumb_team world;
  check(plumb_init(&world));
  void* base = NULL;
  plumb_window window;
  check(plumb_window_allocate(world, 8, 0, NULL, &base, &window));
  double sum = 1;
  check(plumb_all_reduce(world, &sum, 1, PLUMB_DOUBLE, PLUMB_SUM));
  if (strcmp(call, "barrier") == 0) check(plumb_barrier(world));
  if (strcmp(call, "fence") == 0) check(plumb_fence(window, 0));
  if (strcmp(call, "window") == 0) {
    check(plumb_window_free(&window));
    check(plumb_window_allocate(world, 8, 0, NULL, &base, &window));
  }
  check(plumb_window_free(&window));
  check(plumb_finalize());
  return 0;
}
