// Fences, locks, flushes, and post, start, complete and wait.

#include <span>

#include "api/arguments.hpp"
#include "api/handles.hpp"

using namespace plumb::core;
using namespace plumb::core::api;

namespace {

Result<Assertions> checked_assertions(int given, int allowed) {
  if ((given & ~allowed) != 0) {
    return fail(Code::argument, "`assertions` is {:#x}, but this call takes only the bits {:#x}",
                given, allowed);
  }
  return Assertions{.no_check = (given & PLUMB_NO_CHECK) != 0,
                    .no_succeed = (given & PLUMB_NO_SUCCEED) != 0,
                    .no_precede = (given & PLUMB_NO_PRECEDE) != 0,
                    .no_store = (given & PLUMB_NO_STORE) != 0,
                    .no_put = (given & PLUMB_NO_PUT) != 0};
}

Result<LockKind> checked_kind(plumb_lock_kind kind) {
  if (kind == PLUMB_SHARED) return LockKind::shared;
  if (kind == PLUMB_EXCLUSIVE) return LockKind::exclusive;
  return fail(Code::argument, "`kind` is neither PLUMB_SHARED nor PLUMB_EXCLUSIVE");
}

Result<std::span<const int>> checked_ranks(const int* ranks, int count, std::string_view name,
                                           const Window& window) {
  PLUMB_TRY(check_array(ranks, count, sizeof *ranks, name));
  if (count > window.size()) {
    return fail(Code::count, "`count` is {}, in a team of {}", count, window.size());
  }
  return std::span(ranks, static_cast<std::size_t>(count));
}

}  // namespace

[[gnu::noinline]] plumb_status plumb_fence(plumb_window window, int assertions) {
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_LET(promised, checked_assertions(assertions, PLUMB_NO_STORE | PLUMB_NO_PUT |
                                                           PLUMB_NO_PRECEDE | PLUMB_NO_SUCCEED));
    return found.fence(promised);
  });
}

[[gnu::noinline]] plumb_status plumb_lock(plumb_window window, int rank, plumb_lock_kind kind,
                                          int assertions) {
  const bool known_kind = kind == PLUMB_SHARED || kind == PLUMB_EXCLUSIVE;
  const LockKind wanted = kind == PLUMB_SHARED ? LockKind::shared : LockKind::exclusive;
  Window* fast = known_kind && assertions == 0 ? window_table.find(window.id) : nullptr;
  if (fast != nullptr && fast->try_lock(wanted, rank)) [[likely]] {
    return PLUMB_OK;
  }
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_TRY(checked_kind(kind));
    PLUMB_LET(promised, checked_assertions(assertions, PLUMB_NO_CHECK));
    return found.lock(wanted, rank, promised);
  });
}

[[gnu::noinline]] plumb_status plumb_try_lock(plumb_window window, int rank, plumb_lock_kind kind,
                                              int assertions, bool* acquired) {
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_LET(wanted, checked_kind(kind));
    PLUMB_LET(promised, checked_assertions(assertions, PLUMB_NO_CHECK));
    PLUMB_TRY(check_pointer(acquired, "acquired"));
    PLUMB_LET(is_held, found.lock_if_free(wanted, rank, promised));
    *acquired = is_held;
    return {};
  });
}

[[gnu::noinline]] plumb_status plumb_unlock(plumb_window window, int rank) {
  Window* fast = window_table.find(window.id);
  if (fast != nullptr && fast->try_unlock(rank)) [[likely]] {
    return PLUMB_OK;
  }
  return with(__func__, window, [=](Window& found) { return found.unlock(rank); });
}

[[gnu::noinline]] plumb_status plumb_lock_all(plumb_window window, int assertions) {
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_LET(promised, checked_assertions(assertions, PLUMB_NO_CHECK));
    return found.lock_all(promised);
  });
}

[[gnu::noinline]] plumb_status plumb_unlock_all(plumb_window window) {
  return with(__func__, window, [](Window& found) { return found.unlock_all(); });
}

[[gnu::noinline]] plumb_status plumb_flush(plumb_window window, int rank) {
  Window* fast = window_table.find(window.id);
  if (fast != nullptr && fast->try_flush(rank)) [[likely]] {
    return PLUMB_OK;
  }
  return with(__func__, window, [=](Window& found) { return found.flush(rank); });
}

[[gnu::noinline]] plumb_status plumb_flush_all(plumb_window window) {
  Window* fast = window_table.find(window.id);
  if (fast != nullptr && fast->try_flush_all()) [[likely]] {
    return PLUMB_OK;
  }
  return with(__func__, window, [](Window& found) { return found.flush_all(); });
}

[[gnu::noinline]] plumb_status plumb_flush_local(plumb_window window, int rank) {
  Window* fast = window_table.find(window.id);
  if (fast != nullptr && fast->try_flush_local(rank)) [[likely]] {
    return PLUMB_OK;
  }
  return with(__func__, window, [=](Window& found) { return found.flush_local(rank); });
}

[[gnu::noinline]] plumb_status plumb_flush_local_all(plumb_window window) {
  Window* fast = window_table.find(window.id);
  if (fast != nullptr && fast->try_flush_local_all()) [[likely]] {
    return PLUMB_OK;
  }
  return with(__func__, window, [](Window& found) { return found.flush_local_all(); });
}

[[gnu::noinline]] plumb_status plumb_sync(plumb_window window) {
  return with(__func__, window, [](Window& found) { return found.sync(); });
}

[[gnu::noinline]] plumb_status plumb_post(plumb_window window, const int* origins, int count,
                                          int assertions) {
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_LET(ranks, checked_ranks(origins, count, "origins", found));
    PLUMB_LET(promised,
              checked_assertions(assertions, PLUMB_NO_CHECK | PLUMB_NO_STORE | PLUMB_NO_PUT));
    return found.post(ranks, promised);
  });
}

[[gnu::noinline]] plumb_status plumb_wait(plumb_window window) {
  return with(__func__, window, [](Window& found) { return found.wait_exposure(); });
}

[[gnu::noinline]] plumb_status plumb_test(plumb_window window, bool* done) {
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_TRY(check_pointer(done, "done"));
    PLUMB_LET(ended, found.test_exposure());
    *done = ended;
    return {};
  });
}

[[gnu::noinline]] plumb_status plumb_start(plumb_window window, const int* targets, int count,
                                           int assertions) {
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_LET(ranks, checked_ranks(targets, count, "targets", found));
    PLUMB_LET(promised, checked_assertions(assertions, PLUMB_NO_CHECK));
    return found.start(ranks, promised);
  });
}

[[gnu::noinline]] plumb_status plumb_complete(plumb_window window) {
  return with(__func__, window, [](Window& found) { return found.complete(); });
}
