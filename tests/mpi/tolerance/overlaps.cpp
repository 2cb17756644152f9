// Epochs that overlap, and locks that are taken twice or given back by the wrong call.

#include "trial.hpp"

namespace tolerance {
namespace {

// Nothing may still hold the peer's lock, or keep this rank from taking it.
void expect_unlocked(const Window& window) {
  if (refused_anywhere()) return;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer(), 0, window);
  MPI_Win_unlock(peer(), window);
}

}  // namespace

CASE(fence_under_lock_all) {
  const Window window;
  {
    const Epoch epoch(window);
    window.put(kValues[0], 0);
    MPI_Win_fence(0, window);
    window.expect_cells({7});
    window.put(kValues[1], 1);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    window.put(kValues[2], 2);
  }
  window.expect_cells({7, 8, 9});
  expect_unlocked(window);
}

CASE(fence_under_lock) {
  const Window window;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer(), 0, window);
  window.put(kValues[0], 0);
  MPI_Win_fence(0, window);
  window.expect_cells({7});
  window.put(kValues[1], 1);
  MPI_Win_unlock(peer(), window);
  window.expect_cells({7, 8});
  expect_unlocked(window);
}

CASE(fence_in_start_epoch) {
  const Window window;
  open_both_sides(window);
  window.put(kValues[0], 0);
  MPI_Win_fence(0, window);
  window.expect_cells({7});
  window.put(kValues[1], 1);
  close_both_sides(window);
  window.expect_cells({7, 8});
}

CASE(lock_in_fence_epoch) {
  const Window window;
  MPI_Win_fence(0, window);
  window.put(kValues[0], 0);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer(), 0, window);
  window.put(kValues[1], 1);
  MPI_Win_unlock(peer(), window);
  window.put(kValues[2], 2);
  MPI_Win_fence(0, window);
  window.expect_cells({7, 8, 9});
}

CASE(lock_all_in_fence_epoch) {
  const Window window;
  MPI_Win_fence(0, window);
  window.put(kValues[0], 0);
  {
    const Epoch epoch(window);
    window.put(kValues[1], 1);
  }
  MPI_Win_fence(0, window);
  window.expect_cells({7, 8});
}

CASE(start_in_fence_epoch) {
  const Window window;
  MPI_Win_fence(0, window);
  window.put(kValues[0], 0);
  open_both_sides(window);
  window.put(kValues[1], 1);
  close_both_sides(window);
  MPI_Win_fence(0, window);
  window.expect_cells({7, 8});
}

CASE(start_under_lock_all) {
  const Window window;
  {
    const Epoch epoch(window);
    open_both_sides(window);
    window.put(kValues[0], 0);
    close_both_sides(window);
    window.expect_cells({7});
    window.put(kValues[1], 1);
  }
  window.expect_cells({7, 8});
  expect_unlocked(window);
}

CASE(start_under_lock) {
  const Window window;
  MPI_Win_lock(MPI_LOCK_SHARED, peer(), 0, window);
  open_both_sides(window);
  window.put(kValues[0], 0);
  close_both_sides(window);
  window.put(kValues[1], 1);
  MPI_Win_unlock(peer(), window);
  window.expect_cells({7, 8});
  expect_unlocked(window);
}

CASE(lock_in_start_epoch) {
  const Window window;
  open_both_sides(window);
  MPI_Win_lock(MPI_LOCK_SHARED, peer(), 0, window);
  window.put(kValues[0], 0);
  MPI_Win_unlock(peer(), window);
  window.put(kValues[1], 1);
  close_both_sides(window);
  window.expect_cells({7, 8});
}

CASE(lock_all_in_start_epoch) {
  const Window window;
  open_both_sides(window);
  {
    const Epoch epoch(window);
    window.put(kValues[0], 0);
  }
  window.put(kValues[1], 1);
  close_both_sides(window);
  window.expect_cells({7, 8});
}

CASE(lock_twice) {
  const Window window;
  MPI_Win_lock(MPI_LOCK_SHARED, peer(), 0, window);
  MPI_Win_lock(MPI_LOCK_SHARED, peer(), 0, window);
  window.put(kValues[0], 0);
  MPI_Win_unlock(peer(), window);
  window.expect_cells({7});
  window.put(kValues[1], 1);
  MPI_Win_unlock(peer(), window);
  window.expect_cells({7, 8});
  expect_unlocked(window);
}

CASE(lock_twice_unchecked) {
  const Window window;
  MPI_Win_lock(MPI_LOCK_SHARED, peer(), MPI_MODE_NOCHECK, window);
  MPI_Win_lock(MPI_LOCK_SHARED, peer(), MPI_MODE_NOCHECK, window);
  window.put(kValues[0], 0);
  MPI_Win_unlock(peer(), window);
  window.expect_cells({7});
}

CASE(exclusive_lock_twice) {
  const Window window;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer(), 0, window);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer(), 0, window);
  window.put(kValues[0], 0);
  MPI_Win_unlock(peer(), window);
  MPI_Win_unlock(peer(), window);
  window.expect_cells({7});
}

CASE(lock_under_lock_all) {
  const Window window;
  {
    const Epoch epoch(window);
    MPI_Win_lock(MPI_LOCK_SHARED, peer(), 0, window);
    window.put(kValues[0], 0);
    MPI_Win_unlock(peer(), window);
    window.expect_cells({7});
    window.put(kValues[1], 1);
  }
  window.expect_cells({7, 8});
  expect_unlocked(window);
}

CASE(exclusive_lock_under_unchecked_lock_all) {
  const Window window;
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer(), 0, window);
  window.put(kValues[0], 0);
  MPI_Win_unlock(peer(), window);
  window.expect_cells({7});
  window.put(kValues[1], 1);
  MPI_Win_unlock_all(window);
  window.expect_cells({7, 8});
  expect_unlocked(window);
}

CASE(exclusive_lock_under_lock_all) {
  const Window window;
  {
    const Epoch epoch(window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer(), 0, window);
    window.put(kValues[0], 0);
    MPI_Win_unlock(peer(), window);
  }
  window.expect_cells({7});
}

CASE(lock_all_under_lock) {
  const Window window;
  MPI_Win_lock(MPI_LOCK_SHARED, peer(), 0, window);
  {
    const Epoch epoch(window);
    window.put(kValues[0], 0);
  }
  window.expect_cells({7});
  window.put(kValues[1], 1);
  MPI_Win_unlock(peer(), window);
  window.expect_cells({7, 8});
  expect_unlocked(window);
}

CASE(lock_all_twice) {
  const Window window;
  {
    const Epoch outer(window);
    {
      const Epoch inner(window);
      window.put(kValues[0], 0);
    }
    window.expect_cells({7});
    window.put(kValues[1], 1);
  }
  window.expect_cells({7, 8});
  expect_unlocked(window);
}

CASE(lock_all_twice_unchecked) {
  const Window window;
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  window.put(kValues[0], 0);
  MPI_Win_unlock_all(window);
  window.expect_cells({7});
}

CASE(unlock_without_lock) {
  const Window window;
  MPI_Win_unlock(peer(), window);
  expect_unlocked(window);
}

CASE(unlock_all_without_lock_all) {
  const Window window;
  MPI_Win_unlock_all(window);
  expect_unlocked(window);
}

CASE(unlock_all_after_locks) {
  const Window window;
  for (const int rank : {0, 1}) MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
  window.put(kValues[0], 0);
  if (MPI_Win_unlock_all(window) != MPI_SUCCESS) {
    for (const int rank : {0, 1}) MPI_Win_unlock(rank, window);
  }
  window.expect_cells({7});
  expect_unlocked(window);
}

CASE(unlocks_after_lock_all) {
  const Window window;
  MPI_Win_lock_all(0, window);
  window.put(kValues[0], 0);
  for (const int rank : {0, 1}) MPI_Win_unlock(rank, window);
  if (refused_anywhere()) MPI_Win_unlock_all(window);
  window.expect_cells({7});
  expect_unlocked(window);
}

}  // namespace tolerance
