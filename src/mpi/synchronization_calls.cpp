// MPI's synchronisation calls.

#include <array>
#include <memory_resource>
#include <numeric>
#include <vector>

#include "mpi/serve.hpp"

namespace plumb::mpi {
namespace {

using core::Window;

// Runs `step(core::Assertions)`. An assertion that the call does not define is ignored, as MPICH
// ignores it.
template <class Step>
MpiResult with_assertions(int bits, Step step) {
  constexpr int kKnown = MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE |
                         MPI_MODE_NOSUCCEED;
  if ((bits & ~kKnown) != 0) {
    return {MPI_ERR_ASSERT,
            fail(Code::argument, "{} is not a combination of MPI_MODE_ assertions", bits)};
  }
  return step(core::Assertions{.no_check = (bits & MPI_MODE_NOCHECK) != 0,
                               .no_succeed = (bits & MPI_MODE_NOSUCCEED) != 0,
                               .no_precede = (bits & MPI_MODE_NOPRECEDE) != 0,
                               .no_store = (bits & MPI_MODE_NOSTORE) != 0,
                               .no_put = (bits & MPI_MODE_NOPUT) != 0});
}

// The members of `group` by their ranks in the window.
Status find_window_ranks(MPI_Group group, MPI_Win handle, std::pmr::vector<int>& ranks) {
  if (group == MPI_GROUP_NULL) return {};  // As in Open MPI.
  int size = 0;
  PLUMB_TRY(PLUMB_HOST(Group_size).checked(group, &size));
  if (size == 0) return {};
  ranks.resize(static_cast<std::size_t>(size));
  std::pmr::vector<int> members(ranks.size(), ranks.get_allocator());
  std::iota(members.begin(), members.end(), 0);
  PLUMB_TRY(PLUMB_HOST(Group_translate_ranks)
                .checked(group, size, members.data(), adapter.windows.record(handle)->group,
                         ranks.data()));
  if (const auto outsider = std::find(ranks.begin(), ranks.end(), MPI_UNDEFINED);
      outsider != ranks.end()) {
    return fail(Code::argument, "member {} of the group is not a process of the window",
                outsider - ranks.begin());
  }
  return {};
}

template <class Host>
int open_epoch(Status (Window::*open)(std::span<const int>, core::Assertions), Host host,
               MPI_Group group, int assertions, MPI_Win win) {
  const auto body = [&](Window& window) -> MpiResult {
    std::array<int, 64> room;  // So that a stencil's neighbours need no allocation.
    std::pmr::monotonic_buffer_resource memory(room.data(), sizeof room);
    std::pmr::vector<int> ranks(&memory);
    if (Status found = find_window_ranks(group, win, ranks); !found.ok())
      return {MPI_ERR_GROUP, std::move(found)};
    if (group == MPI_GROUP_NULL) window.note(core::Violation::odd_argument);
    return with_assertions(assertions,
                           [&](core::Assertions given) { return (window.*open)(ranks, given); });
  };
  return serve(win, body, host, group, assertions, win);
}

bool is_lock_type(int type) { return type == MPI_LOCK_SHARED || type == MPI_LOCK_EXCLUSIVE; }

core::LockKind kind_of(int lock_type) {
  return lock_type == MPI_LOCK_SHARED ? core::LockKind::shared : core::LockKind::exclusive;
}

// These three are never inlined, so that the inline paths keep no frame for them.

[[gnu::noinline]] int general_lock(int lock_type, int rank, int assertions, MPI_Win win) {
  const auto body = [&](Window& window) -> MpiResult {
    if (!is_lock_type(lock_type)) {
      return {
          MPI_ERR_LOCKTYPE,
          fail(Code::argument, "{} is neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE", lock_type)};
    }
    return with_assertions(assertions, [&](core::Assertions given) {
      return rank == MPI_PROC_NULL ? Status() : window.lock(kind_of(lock_type), rank, given);
    });
  };
  return serve(win, body, PLUMB_HOST(Win_lock), lock_type, rank, assertions, win);
}

template <auto kStep, class Host>
[[gnu::noinline]] int step_on_window(Host host, MPI_Win win) {
  return serve(
      win, [](Window& window) { return (window.*kStep)(); }, host, win);
}

enum class OtherRanks : bool { refused, ignored };

template <auto kStep, OtherRanks kOthers, class Host>
[[gnu::noinline]] int step_on_rank(Host host, int rank, MPI_Win win) {
  const auto body = [rank](Window& window) {
    if (rank == MPI_PROC_NULL) return Status();
    // Open MPI may flush any rank at all. Nothing is under way to this one.
    if (kOthers == OtherRanks::refused || (rank >= 0 && rank < window.size())) {
      return (window.*kStep)(rank);
    }
    window.note(core::Violation::odd_argument);
    return Status();
  };
  return serve(win, body, host, rank, win);
}

}  // namespace

PLUMB_ENTRY(Win_fence, int assertions, MPI_Win win) {
  const auto body = [&](Window& window) {
    return with_assertions(assertions, [&](core::Assertions given) { return window.fence(given); });
  };
  note_call_site();
  return serve(win, body, PLUMB_HOST(Win_fence), assertions, win);
}

PLUMB_ENTRY(Win_post, MPI_Group group, int assertions, MPI_Win win) {
  note_call_site();
  return open_epoch(&Window::post, PLUMB_HOST(Win_post), group, assertions, win);
}

PLUMB_ENTRY(Win_start, MPI_Group group, int assertions, MPI_Win win) {
  note_call_site();
  return open_epoch(&Window::start, PLUMB_HOST(Win_start), group, assertions, win);
}

PLUMB_ENTRY(Win_complete, MPI_Win win) {
  note_call_site();
  return step_on_window<&Window::complete>(PLUMB_HOST(Win_complete), win);
}

PLUMB_ENTRY(Win_wait, MPI_Win win) {
  note_call_site();
  return step_on_window<&Window::wait_exposure>(PLUMB_HOST(Win_wait), win);
}

PLUMB_ENTRY(Win_test, MPI_Win win, int* flag) {
  const auto body = [flag](Window& window) -> Status {
    PLUMB_TRY(require_output(flag, "flag"));
    PLUMB_LET(ended, window.test_exposure());
    *flag = ended ? 1 : 0;
    return {};
  };
  note_call_site();
  return serve(win, body, PLUMB_HOST(Win_test), win, flag);
}

PLUMB_ENTRY(Win_lock, int lock_type, int rank, int assertions, MPI_Win win) {
  Window* window =
      assertions == 0 && is_lock_type(lock_type) ? adapter.windows.cached(win) : nullptr;
  if (window != nullptr && window->try_lock(kind_of(lock_type), rank)) [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return general_lock(lock_type, rank, assertions, win);
}

PLUMB_ENTRY(Win_unlock, int rank, MPI_Win win) {
  Window* window = adapter.windows.cached(win);
  if (window != nullptr && window->try_unlock(rank)) [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return step_on_rank<&Window::unlock, OtherRanks::refused>(PLUMB_HOST(Win_unlock), rank, win);
}

PLUMB_ENTRY(Win_lock_all, int assertions, MPI_Win win) {
  const auto body = [&](Window& window) {
    return with_assertions(assertions,
                           [&](core::Assertions given) { return window.lock_all(given); });
  };
  note_call_site();
  return serve(win, body, PLUMB_HOST(Win_lock_all), assertions, win);
}

PLUMB_ENTRY(Win_unlock_all, MPI_Win win) {
  note_call_site();
  return step_on_window<&Window::unlock_all>(PLUMB_HOST(Win_unlock_all), win);
}

PLUMB_ENTRY(Win_flush, int rank, MPI_Win win) {
  Window* window = adapter.windows.cached(win);
  if (window != nullptr && window->try_flush(rank)) [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return step_on_rank<&Window::flush, OtherRanks::ignored>(PLUMB_HOST(Win_flush), rank, win);
}

PLUMB_ENTRY(Win_flush_local, int rank, MPI_Win win) {
  Window* window = adapter.windows.cached(win);
  if (window != nullptr && window->try_flush_local(rank)) [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return step_on_rank<&Window::flush_local, OtherRanks::ignored>(PLUMB_HOST(Win_flush_local), rank,
                                                                 win);
}

PLUMB_ENTRY(Win_flush_all, MPI_Win win) {
  Window* window = adapter.windows.cached(win);
  if (window != nullptr && window->try_flush_all()) [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return step_on_window<&Window::flush_all>(PLUMB_HOST(Win_flush_all), win);
}

PLUMB_ENTRY(Win_flush_local_all, MPI_Win win) {
  Window* window = adapter.windows.cached(win);
  if (window != nullptr && window->try_flush_local_all()) [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return step_on_window<&Window::flush_local_all>(PLUMB_HOST(Win_flush_local_all), win);
}

PLUMB_ENTRY(Win_sync, MPI_Win win) {
  note_call_site();
  return step_on_window<&Window::sync>(PLUMB_HOST(Win_sync), win);
}

}  // namespace plumb::mpi
