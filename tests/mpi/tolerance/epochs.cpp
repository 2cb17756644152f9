// Epochs that are missing or left open, and odd arguments of the calls that open them.

#include "trial.hpp"

namespace tolerance {
namespace {

// With no synchronisation call after them.
void put_and_get(const Window& window) {
  int value = 0;
  window.put(kValues[0], 0);
  window.get(value, 1);
  expect(value == initial(peer(), 1));
  window.expect_cells({7});
}

void flush_in_every_way(MPI_Win window) {
  MPI_Win_flush_local(peer(), window);
  MPI_Win_flush_local_all(window);
  MPI_Win_flush(peer(), window);
  MPI_Win_flush_all(window);
}

}  // namespace

CASE(operation_without_epoch) {
  const Window window;
  put_and_get(window);
}

CASE(operation_after_last_fence) {
  const Window window;
  MPI_Win_fence(0, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  put_and_get(window);
}

CASE(operation_after_fence_and_unlock) {
  const Window window;
  MPI_Win_fence(0, window);
  MPI_Win_lock(MPI_LOCK_SHARED, peer(), 0, window);
  window.put(kValues[0], 0);
  MPI_Win_unlock(peer(), window);
  window.put(kValues[1], 1);
  MPI_Win_fence(0, window);
  window.expect_cells({7, 8});
}

CASE(operation_between_fences_that_deny_it) {
  const Window window;
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  window.put(kValues[0], 0);
  MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
  window.expect_cells({7});
}

CASE(operation_on_unlocked_rank) {
  const Window window;
  MPI_Win_lock(MPI_LOCK_SHARED, self(), 0, window);
  window.put(kValues[0], 0);
  MPI_Win_flush_all(window);
  MPI_Win_unlock(self(), window);
  window.expect_cells({7});
}

CASE(operation_outside_started_group) {
  const Window window;
  MPI_Win_start(MPI_GROUP_EMPTY, 0, window);
  window.put(kValues[0], 0);
  MPI_Win_complete(window);
  window.expect_cells({7});
}

CASE(empty_operation_without_epoch) {
  const Window window;
  MPI_Put(kValues.data(), 0, MPI_INT, peer(), 0, 0, MPI_INT, window);
  window.expect_cells({});
}

CASE(flush_without_epoch) {
  const Window window;
  flush_in_every_way(window);
  window.expect_cells({});
}

CASE(flush_in_fence_epoch) {
  const Window window;
  MPI_Win_fence(0, window);
  window.put(kValues[0], 0);
  flush_in_every_way(window);
  window.expect_cells({7});
  MPI_Win_fence(0, window);
}

CASE(flush_in_start_epoch) {
  const Window window;
  open_both_sides(window);
  window.put(kValues[0], 0);
  flush_in_every_way(window);
  window.expect_cells({7});
  close_both_sides(window);
}

CASE(flush_of_unlocked_rank) {
  const Window window;
  MPI_Win_lock(MPI_LOCK_SHARED, self(), 0, window);
  MPI_Win_flush(peer(), window);
  MPI_Win_unlock(self(), window);
}

CASE(flush_of_no_such_rank) {
  const Window window;
  const Epoch epoch(window);
  MPI_Win_flush(2, window);
}

CASE(sync_without_epoch) {
  const Window window;
  MPI_Win_sync(window);
}

CASE(start_twice) {
  const Window window;
  MPI_Win_start(MPI_GROUP_EMPTY, 0, window);
  MPI_Win_start(MPI_GROUP_EMPTY, 0, window);
  MPI_Win_complete(window);
}

CASE(post_twice) {
  const Window window;
  MPI_Win_post(MPI_GROUP_EMPTY, 0, window);
  MPI_Win_post(MPI_GROUP_EMPTY, 0, window);
  MPI_Win_wait(window);
}

CASE(complete_without_start) {
  const Window window;
  MPI_Win_complete(window);
}

CASE(wait_without_post) {
  const Window window;
  MPI_Win_wait(window);
}

CASE(test_without_post) {
  const Window window;
  int ended = 0;
  MPI_Win_test(window, &ended);
  expect(ended != 0);
}

CASE(wait_after_test) {
  const Window window;
  open_both_sides(window);
  window.put(kValues[0], 0);
  MPI_Win_complete(window);
  for (int ended = 0; ended == 0;) MPI_Win_test(window, &ended);
  MPI_Win_wait(window);
  window.expect_cells({7});
}

CASE(free_under_lock_all) {
  Window window;
  MPI_Win_lock_all(0, window);
  window.put(kValues[0], 0);
  MPI_Win_flush_all(window);
  window.expect_cells({7});
  if (!window.free()) MPI_Win_unlock_all(window);
}

CASE(free_under_lock) {
  Window window;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer(), 0, window);
  window.put(kValues[0], 0);
  MPI_Win_flush(peer(), window);
  window.expect_cells({7});
  if (!window.free()) MPI_Win_unlock(peer(), window);
}

CASE(free_in_fence_epoch) {
  Window window;
  int value = 0;
  MPI_Win_fence(0, window);
  window.get(value, 1);
  if (!window.free()) MPI_Win_fence(0, window);
  expect(value == initial(peer(), 1));
}

CASE(free_in_start_epoch) {
  Window window;
  open_both_sides(window);
  if (!window.free()) close_both_sides(window);
}

CASE(free_without_wait) {
  Window window;
  open_both_sides(window);
  window.put(kValues[0], 0);
  MPI_Win_complete(window);
  if (!window.free()) MPI_Win_wait(window);
}

constexpr int kNoSuchAssertion = 1 << 20;

CASE(unknown_assertion_of_fence) {
  const Window window;
  MPI_Win_fence(kNoSuchAssertion, window);
  window.put(kValues[0], 0);
  MPI_Win_fence(0, window);
  window.expect_cells({7});
}

CASE(unknown_assertion_of_lock) {
  const Window window;
  MPI_Win_lock(MPI_LOCK_SHARED, peer(), kNoSuchAssertion, window);
  window.put(kValues[0], 0);
  MPI_Win_unlock(peer(), window);
  window.expect_cells({7});
}

CASE(unknown_assertion_of_lock_all) {
  const Window window;
  MPI_Win_lock_all(kNoSuchAssertion, window);
  window.put(kValues[0], 0);
  MPI_Win_unlock_all(window);
  window.expect_cells({7});
}

CASE(unknown_assertion_of_post_and_start) {
  const Window window;
  MPI_Win_post(peer_group(), kNoSuchAssertion, window);
  MPI_Win_start(peer_group(), kNoSuchAssertion, window);
  window.put(kValues[0], 0);
  close_both_sides(window);
  window.expect_cells({7});
}

CASE(unknown_lock_type) {
  const Window window;
  MPI_Win_lock(0, peer(), 0, window);
  MPI_Win_unlock(peer(), window);
}

CASE(null_group) {
  const Window window;
  MPI_Win_post(MPI_GROUP_NULL, 0, window);
  MPI_Win_start(MPI_GROUP_NULL, 0, window);
  close_both_sides(window);
}

CASE(group_with_a_stranger) {
  int* cell = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_SELF, &cell, &window);
  watch(window);
  open_both_sides(window);
  close_both_sides(window);
  MPI_Win_free(&window);
}

}  // namespace tolerance
