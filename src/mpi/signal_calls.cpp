// The calls of <plumb/mpi.h>, and those of the Fortran module.

#include "mpi/transfer.hpp"

// After the host's header, which the line above includes as the adapter needs it.
#include <plumb/mpi.h>

namespace plumb::mpi {
namespace {

// Takes the place of the host's call in serve(), since no host has signals.
template <SymbolName kName>
struct NoHostCall {
  static constexpr std::string_view name() { return kName.text.data(); }

  [[gnu::cold]] int operator()(MPI_Win win) const {
    if (!host_has_this_abi()) {
      end_process(fmt::format("{}: this adapter is for {}; link the one for the program's MPI",
                              name(), Abi::kTitle));
    }
    if (win == MPI_WIN_NULL) {
      return raise_on_process(name(),
                              {MPI_ERR_WIN, fail(Code::argument, "the window is MPI_WIN_NULL")});
    }
    return raise_on_window(
        win, name(),
        fail(Code::flavor,
             "the host MPI serves this window, so it has no signals; link the adapter before the "
             "MPI and leave plumb_serve on, or ask MPI_Win_get_info for plumb_signals and fall "
             "back"));
  }
};

[[gnu::noinline]] int general_put_signal(const void* source, Items source_items, int rank,
                                         MPI_Aint displacement, Items target, core::Signal signal,
                                         MPI_Win win) {
  const RmaCall call{.rank = rank,
                     .displacement = displacement,
                     .target = target,
                     .source = source,
                     .source_items = source_items,
                     .signal = &signal};
  const auto body = [&](core::Window& window) { return issue(window, win, call); };
  return serve(win, body, NoHostCall<"plumb_mpi_put_signal">(), win);
}

[[gnu::always_inline]] inline int put_signal(const void* source, Items source_items, int rank,
                                             MPI_Aint displacement, Items target,
                                             core::Signal signal, MPI_Win win) {
  const std::uint64_t bytes = dense_bytes(source_items, target);
  core::Window* window = bytes != 0 ? adapter.windows.cached(win) : nullptr;
  if (window != nullptr && window->try_put_signal(rank, displacement, source, bytes, signal))
      [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return general_put_signal(source, source_items, rank, displacement, target, signal, win);
}

[[gnu::always_inline]] inline int raise_signal(int rank, core::Signal signal, MPI_Win win) {
  const auto body = [&](core::Window& window) {
    return rank == MPI_PROC_NULL ? Status() : window.issue({.rank = rank, .signal = signal});
  };
  note_call_site();
  return serve(win, body, NoHostCall<"plumb_mpi_signal">(), win);
}

[[gnu::always_inline]] inline int await_signal(int signal, std::int64_t count, MPI_Win win) {
  const auto body = [&](core::Window& window) {
    return core::status_of(window.wait_for_signals({&signal, 1}, {&count, 1}));
  };
  note_call_site();
  return serve(win, body, NoHostCall<"plumb_mpi_signal_wait">(), win);
}

// `first` is the language's index of the lists' first item.
[[gnu::always_inline]] inline int await_any_signal(int length, const int* signals,
                                                   const std::int64_t* counts, int* which,
                                                   int first, MPI_Win win) {
  const auto body = [&](core::Window& window) -> Status {
    if (length < 1) return fail(Code::count, "the length is {}; it must be at least 1", length);
    PLUMB_TRY(require_output(signals, "signals"));
    PLUMB_TRY(require_output(counts, "counts"));
    PLUMB_TRY(require_output(which, "which"));
    const auto items = static_cast<std::size_t>(length);
    PLUMB_LET(place, window.wait_for_signals({signals, items}, {counts, items}));
    *which = first + static_cast<int>(place);
    return {};
  };
  note_call_site();
  return serve(win, body, NoHostCall<"plumb_mpi_signal_wait_any">(), win);
}

[[gnu::always_inline]] inline int read_signal(int signal, std::int64_t* count, MPI_Win win) {
  const auto body = [&](core::Window& window) -> Status {
    PLUMB_TRY(require_output(count, "count"));
    PLUMB_LET(seen, window.signal_count(signal));
    *count = seen;
    return {};
  };
  note_call_site();
  return serve(win, body, NoHostCall<"plumb_mpi_signal_count">(), win);
}

// Fortran may leave the argument out.
void give_error_code(int code, MPI_Fint* error) {
  if (error != nullptr) *error = code;
}

}  // namespace

extern "C" {
#pragma GCC visibility push(default)

int plumb_mpi_put_signal(const void* origin, int count, MPI_Datatype type, int rank,
                         MPI_Aint displacement, int target_count, MPI_Datatype target_type,
                         int signal, int64_t amount, MPI_Win win) {
  return put_signal(origin, {count, type}, rank, displacement, {target_count, target_type},
                    {signal, amount}, win);
}

int plumb_mpi_signal(int rank, int signal, int64_t amount, MPI_Win win) {
  return raise_signal(rank, {signal, amount}, win);
}

int plumb_mpi_signal_wait(int signal, int64_t count, MPI_Win win) {
  return await_signal(signal, count, win);
}

int plumb_mpi_signal_wait_any(int length, const int* signals, const int64_t* counts, int* which,
                              MPI_Win win) {
  return await_any_signal(length, signals, counts, which, 0, win);
}

int plumb_mpi_signal_count(int signal, int64_t* count, MPI_Win win) {
  return read_signal(signal, count, win);
}

void plumb_mpi_put_signal_f(const void* origin, const MPI_Fint* count, const MPI_Fint* type,
                            const MPI_Fint* rank, const MPI_Aint* displacement,
                            const MPI_Fint* target_count, const MPI_Fint* target_type,
                            const MPI_Fint* signal, const int64_t* amount, const MPI_Fint* win,
                            MPI_Fint* error) {
  give_error_code(put_signal(origin, {*count, Abi::type_from_fortran(*type)}, *rank, *displacement,
                             {*target_count, Abi::type_from_fortran(*target_type)},
                             {*signal, *amount}, Abi::window_from_fortran(*win)),
                  error);
}

void plumb_mpi_signal_f(const MPI_Fint* rank, const MPI_Fint* signal, const int64_t* amount,
                        const MPI_Fint* win, MPI_Fint* error) {
  give_error_code(raise_signal(*rank, {*signal, *amount}, Abi::window_from_fortran(*win)), error);
}

void plumb_mpi_signal_wait_f(const MPI_Fint* signal, const int64_t* count, const MPI_Fint* win,
                             MPI_Fint* error) {
  give_error_code(await_signal(*signal, *count, Abi::window_from_fortran(*win)), error);
}

void plumb_mpi_signal_wait_any_f(const MPI_Fint* length, const MPI_Fint* signals,
                                 const int64_t* counts, MPI_Fint* which, const MPI_Fint* win,
                                 MPI_Fint* error) {
  give_error_code(
      await_any_signal(*length, signals, counts, which, 1, Abi::window_from_fortran(*win)), error);
}

void plumb_mpi_signal_count_f(const MPI_Fint* signal, int64_t* count, const MPI_Fint* win,
                              MPI_Fint* error) {
  give_error_code(read_signal(*signal, count, Abi::window_from_fortran(*win)), error);
}

// A handle of mpi_f08 is a struct around the integer, but Fortran wants a name for each interface.
#define PLUMB_F08_NAME(call) [[gnu::alias(#call "_f")]] decltype(call##_f) call##_f08

PLUMB_F08_NAME(plumb_mpi_put_signal);
PLUMB_F08_NAME(plumb_mpi_signal);
PLUMB_F08_NAME(plumb_mpi_signal_wait);
PLUMB_F08_NAME(plumb_mpi_signal_wait_any);
PLUMB_F08_NAME(plumb_mpi_signal_count);

#pragma GCC visibility pop

}  // extern "C"

}  // namespace plumb::mpi
