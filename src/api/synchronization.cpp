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
                    .no_succeed = (given & PLUMB_NO_SUCCEED) != 0};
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

plumb_status plumb_fence(plumb_window window, int assertions) {
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_LET(promised, checked_assertions(assertions, PLUMB_NO_STORE | PLUMB_NO_PUT |
                                                           PLUMB_NO_PRECEDE | PLUMB_NO_SUCCEED));
    return found.fence(promised);
  });
}

plumb_status plumb_lock(plumb_window window, int rank, plumb_lock_kind kind, int assertions) {
  const bool known_kind = kind == PLUMB_SHARED || kind == PLUMB_EXCLUSIVE;
  const LockKind wanted = kind == PLUMB_SHARED ? LockKind::shared : LockKind::exclusive;
  Window* fast = known_kind && assertions == 0 ? window_table.find(window.id) : nullptr;
  if (fast != nullptr && fast->try_lock(wanted, rank)) [[likely]] {
    return PLUMB_OK;
  }
  return with(__func__, window, [=](Window& found) -> Status {
    if (!known_kind) {
      return fail(Code::argument, "`kind` is neither PLUMB_SHARED nor PLUMB_EXCLUSIVE");
    }
    PLUMB_LET(promised, checked_assertions(assertions, PLUMB_NO_CHECK));
    return found.lock(wanted, rank, promised);
  });
}

plumb_status plumb_unlock(plumb_window window, int rank) {
  Window* fast = window_table.find(window.id);
  if (fast != nullptr && fast->try_unlock(rank)) [[likely]] {
    return PLUMB_OK;
  }
  return with(__func__, window, [=](Window& found) { return found.unlock(rank); });
}

plumb_status plumb_lock_all(plumb_window window, int assertions) {
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_LET(promised, checked_assertions(assertions, PLUMB_NO_CHECK));
    return found.lock_all(promised);
  });
}

plumb_status plumb_unlock_all(plumb_window window) {
  return with(__func__, window, [](Window& found) { return found.unlock_all(); });
}

plumb_status plumb_flush(plumb_window window, int rank) {
  Window* fast = window_table.find(window.id);
  if (fast != nullptr && fast->try_flush(rank)) [[likely]] {
    return PLUMB_OK;
  }
  return with(__func__, window, [=](Window& found) { return found.flush(rank); });
}

plumb_status plumb_flush_all(plumb_window window) {
  Window* fast = window_table.find(window.id);
  if (fast != nullptr && fast->try_flush_all()) [[likely]] {
    return PLUMB_OK;
  }
  return with(__func__, window, [](Window& found) { return found.flush_all(); });
}

plumb_status plumb_flush_local(plumb_window window, int rank) {
  Window* fast = window_table.find(window.id);
  if (fast != nullptr && fast->try_flush_local(rank)) [[likely]] {
    return PLUMB_OK;
  }
  return with(__func__, window, [=](Window& found) { return found.flush_local(rank); });
}

plumb_status plumb_flush_local_all(plumb_window window) {
  Window* fast = window_table.find(window.id);
  if (fast != nullptr && fast->try_flush_local_all()) [[likely]] {
    return PLUMB_OK;
  }
  return with(__func__, window, [](Window& found) { return found.flush_local_all(); });
}

plumb_status plumb_sync(plumb_window window) {
  return with(__func__, window, [](Window& found) { return found.sync(); });
}

plumb_status plumb_post(plumb_window window, const int* origins, int count, int assertions) {
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_LET(ranks, checked_ranks(origins, count, "origins", found));
    PLUMB_LET(promised,
              checked_assertions(assertions, PLUMB_NO_CHECK | PLUMB_NO_STORE | PLUMB_NO_PUT));
    return found.post(ranks, promised);
  });
}

plumb_status plumb_wait(plumb_window window) {
  return with(__func__, window, [](Window& found) { return found.wait_exposure(); });
}

plumb_status plumb_test(plumb_window window, bool* done) {
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_TRY(check_pointer(done, "done"));
    PLUMB_LET(ended, found.test_exposure());
    *done = ended;
    return {};
  });
}

plumb_status plumb_start(plumb_window window, const int* targets, int count, int assertions) {
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_LET(ranks, checked_ranks(targets, count, "targets", found));
    PLUMB_LET(promised, checked_assertions(assertions, PLUMB_NO_CHECK));
    return found.start(ranks, promised);
  });
}

plumb_status plumb_complete(plumb_window window) {
  return with(__func__, window, [](Window& found) { return found.complete(); });
}
