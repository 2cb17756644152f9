// A put, a get and an atomic around a ring of ranks:  plumbrun -n 4 hello

#include <plumb/plumb.h>
#include <stddef.h>
#include <stdio.h>

// What each rank exposes.
struct mailbox {
  int64_t sender;
  int64_t visitors;
};

static void check(plumb_status status) {
  if (status == PLUMB_OK) return;
  fprintf(stderr, "hello: %s\n", plumb_last_error());
  plumb_abort(1);
}

int main(void) {
  plumb_team world;
  check(plumb_init(&world));
  const int rank = plumb_team_rank(world);
  const int size = plumb_team_size(world);
  const int right = (rank + 1) % size;
  const int left = (rank + size - 1) % size;

  void* base = NULL;
  plumb_window window;
  check(plumb_window_allocate(world, sizeof(struct mailbox), 0, NULL, &base, &window));
  const struct mailbox* mine = base;

  // Leave this rank's number with its neighbor, and draw a ticket from rank 0.
  const int64_t me = rank;
  const int64_t one = 1;
  int64_t ticket = 0;
  check(plumb_fence(window, 0));
  check(plumb_put(window, right, offsetof(struct mailbox, sender), &me, sizeof me));
  check(plumb_fetch_and_op(window, 0, offsetof(struct mailbox, visitors), &one, &ticket,
                           PLUMB_INT64, PLUMB_SUM));
  check(plumb_fence(window, 0));

  // Read the number back.
  int64_t echo = -1;
  check(plumb_get(window, right, offsetof(struct mailbox, sender), &echo, sizeof echo));
  check(plumb_fence(window, 0));

  char alignment[32];
  char transports[32];
  check(plumb_window_get_info(window, "mpi_minimum_memory_alignment", alignment, sizeof alignment));
  check(plumb_team_transports(world, right, transports, sizeof transports));
  if (rank == 0) {
    printf("%d ranks; window alignment %s bytes; rank %d is reached by %s\n", size, alignment,
           right, transports);
  }

  bool correct = mine->sender == left && echo == rank && ticket < size &&
                 mine->visitors == (rank == 0 ? size : 0);
  check(plumb_all_reduce(world, &correct, 1, PLUMB_BOOL, PLUMB_LAND));

  check(plumb_window_free(&window));
  check(plumb_finalize());
  if (rank == 0) puts(correct ? "ok" : "wrong result");
  return correct ? 0 : 1;
}
