// Signals: raising a counter of another rank, and waiting for one's own.

#include "api/arguments.hpp"
#include "api/handles.hpp"

using namespace plumb::core;
using namespace plumb::core::api;

[[gnu::noinline]] plumb_status plumb_put_signal(plumb_window window, int rank, int64_t offset,
                                                const void* source, int64_t bytes, int signal,
                                                int64_t amount) {
  const Signal raised{signal, amount};
  const auto length = static_cast<std::uint64_t>(bytes);
  Window* fast = window_table.find(window.id);
  if (fast != nullptr && bytes > 0 && fast->try_put_signal(rank, offset, source, length, raised))
      [[likely]] {
    return PLUMB_OK;
  }
  return with(__func__, window, [&](Window& found) -> Status {
    if (raised && found.try_send({.rank = rank,
                                  .displacement = offset,
                                  .count = length,
                                  .source = source,
                                  .signal = raised})) {
      return {};
    }
    PLUMB_TRY(check_size(bytes, "bytes"));
    const Shape shape{&Layout::of(Element::byte), length};
    return found.issue({.rank = rank,
                        .displacement = offset,
                        .target = shape,
                        .source = source,
                        .source_shape = shape,
                        .signal = raised});
  });
}

[[gnu::noinline]] plumb_status plumb_put_signal_layout(plumb_window window, int rank,
                                                       int64_t offset, plumb_layout target_layout,
                                                       const void* source,
                                                       plumb_layout source_layout, int signal,
                                                       int64_t amount) {
  return with(__func__, window, [&](Window& found) -> Status {
    PLUMB_LET(target, resolve(target_layout, "target"));
    PLUMB_LET(shape, resolve(source_layout, "source"));
    return found.issue({.rank = rank,
                        .displacement = offset,
                        .target = target,
                        .source = source,
                        .source_shape = shape,
                        .signal = Signal{signal, amount}});
  });
}

[[gnu::noinline]] plumb_status plumb_signal(plumb_window window, int rank, int signal,
                                            int64_t amount) {
  return with(__func__, window, [=](Window& found) {
    return found.issue({.rank = rank, .signal = Signal{signal, amount}});
  });
}

[[gnu::noinline]] plumb_status plumb_signal_wait(plumb_window window, int signal, int64_t count) {
  return with(__func__, window, [=](Window& found) {
    return status_of(found.wait_for_signals({&signal, 1}, {&count, 1}));
  });
}

[[gnu::noinline]] plumb_status plumb_signal_wait_any(plumb_window window, const int* signals,
                                                     const int64_t* counts, int length,
                                                     int* which) {
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_TRY(check_size(length, "length"));
    PLUMB_TRY(check_array(signals, length, sizeof *signals, "signals"));
    PLUMB_TRY(check_array(counts, length, sizeof *counts, "counts"));
    PLUMB_TRY(check_pointer(which, "which"));
    const auto items = static_cast<std::size_t>(length);
    PLUMB_LET(first, found.wait_for_signals({signals, items}, {counts, items}));
    *which = static_cast<int>(first);
    return {};
  });
}

[[gnu::noinline]] plumb_status plumb_signal_count(plumb_window window, int signal, int64_t* count) {
  return with(__func__, window, [=](Window& found) -> Status {
    PLUMB_TRY(check_pointer(count, "count"));
    PLUMB_LET(seen, found.signal_count(signal));
    *count = seen;
    return {};
  });
}
