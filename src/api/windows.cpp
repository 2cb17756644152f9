// Memory, and the life of windows.

#include <algorithm>

#include "api/arguments.hpp"
#include "api/handles.hpp"
#include "base/text.hpp"
#include "memory/headroom.hpp"
#include "memory/heap.hpp"

using namespace plumb::core;
using namespace plumb::core::api;

namespace {

using WindowSlot = HandleTable<Window>::Reservation;

struct WindowArguments {
  Flavor flavor;
  void* memory = nullptr;
  std::int64_t bytes = 0;
  std::int64_t alignment = 0;
  const char* info = nullptr;
  void** base = nullptr;
  plumb_window* window = nullptr;
};

Result<WindowRequest> checked_request(const WindowArguments& given, const WindowSlot& slot) {
  PLUMB_TRY(check_pointer(given.window, "window"));
  PLUMB_TRY(check_size(given.bytes, "bytes"));
  if (given.flavor == Flavor::created) PLUMB_TRY(check_array(given.memory, given.bytes, 1, "base"));
  PLUMB_LET(info, parse_info(given.info, given.alignment));
  PLUMB_TRY(slot.status("window"));
  return WindowRequest{.flavor = given.flavor,
                       .base = given.memory,
                       .bytes = static_cast<std::uint64_t>(given.bytes),
                       .info = std::move(info)};
}

[[gnu::always_inline]] inline plumb_status make_window(const char* call, plumb_team team,
                                                       const WindowArguments& given) {
  return with(call, team, [&](const Team& found) -> Status {
    const Headroom headroom(found.size());
    WindowSlot slot(window_table);
    const auto checked = headroom.status().ok() ? checked_request(given, slot) : headroom.status();
    const WindowRequest refused{.flavor = given.flavor, .refusal = checked.status()};
    const auto runtime = shared_runtime();
    PLUMB_LET(made, Window::create(*runtime, team_table.share(team.id),
                                   checked.ok() ? *checked : refused));
    void* base = made->own_segment().base;
    given.window->id = slot.fill(tied_to<Window>(runtime, std::move(made)));
    if (given.base != nullptr) *given.base = base;
    return {};
  });
}

}  // namespace

plumb_status plumb_alloc(int64_t bytes, int64_t alignment, const char* info, void** memory) {
  return guarded(__func__, [&]() -> Status {
    PLUMB_TRY(check_pointer(memory, "memory"));
    PLUMB_TRY(check_size(bytes, "bytes"));
    PLUMB_LET(entries, parse_info(info, alignment));
    PLUMB_LET(hints, parse_hints(entries));
    PLUMB_LET(made, heap_allocate(static_cast<std::uint64_t>(bytes), hints));
    *memory = made;
    return {};
  });
}

plumb_status plumb_free(void* memory) {
  return guarded(__func__, [&] { return memory == nullptr ? Status() : heap_free(memory); });
}

[[gnu::noinline]] plumb_status plumb_window_allocate(plumb_team team, int64_t bytes,
                                                     int64_t alignment, const char* info,
                                                     void** base, plumb_window* window) {
  return make_window(__func__, team,
                     {Flavor::allocated, nullptr, bytes, alignment, info, base, window});
}

[[gnu::noinline]] plumb_status plumb_window_allocate_shared(plumb_team team, int64_t bytes,
                                                            int64_t alignment, const char* info,
                                                            void** base, plumb_window* window) {
  return make_window(__func__, team,
                     {Flavor::shared, nullptr, bytes, alignment, info, base, window});
}

[[gnu::noinline]] plumb_status plumb_window_create(plumb_team team, void* base, int64_t bytes,
                                                   const char* info, plumb_window* window) {
  return make_window(
      __func__, team,
      {.flavor = Flavor::created, .memory = base, .bytes = bytes, .info = info, .window = window});
}

[[gnu::noinline]] plumb_status plumb_window_create_dynamic(plumb_team team, const char* info,
                                                           plumb_window* window) {
  return make_window(__func__, team, {.flavor = Flavor::dynamic, .info = info, .window = window});
}

[[gnu::noinline]] plumb_status plumb_window_free(plumb_window* window) {
  note_call_site();
  return guarded(__func__, [&]() -> Status {
    PLUMB_TRY(check_pointer(window, "window"));
    if (window->id == 0) return {};
    PLUMB_LET(found, resolve(*window));
    PLUMB_TRY(found->close());
    window_table.erase(std::exchange(window->id, 0));
    return {};
  });
}

[[gnu::noinline]] plumb_status plumb_window_attach(plumb_window window, void* base, int64_t bytes) {
  return with(__func__, window, [&](Window& found) -> Status {
    PLUMB_TRY(check_array(base, bytes, 1, "base"));
    return found.attach(base, static_cast<std::uint64_t>(bytes));
  });
}

[[gnu::noinline]] plumb_status plumb_window_detach(plumb_window window, const void* base) {
  return with(__func__, window, [&](Window& found) { return found.detach(base); });
}

plumb_status plumb_window_segment(plumb_window window, int rank, void** base, int64_t* bytes) {
  return with(__func__, window, [&](Window& found) -> Status {
    PLUMB_TRY(check_pointer(base, "base"));
    PLUMB_TRY(check_pointer(bytes, "bytes"));
    PLUMB_TRY(check_rank(rank, found.size()));
    PLUMB_LET(segment, found.shared_segment(rank));
    *base = segment.base;
    *bytes = static_cast<std::int64_t>(segment.bytes);
    return {};
  });
}

plumb_status plumb_window_get_info(plumb_window window, const char* key, char* text,
                                   int64_t capacity) {
  return with(__func__, window, [&](Window& found) -> Status {
    PLUMB_TRY(check_pointer(key, "key"));
    const InfoEntries entries = describe(found.hints());
    const auto entry = std::find_if(entries.begin(), entries.end(), [&](const auto& candidate) {
      return same_word(candidate.first, key);
    });
    if (entry == entries.end())
      return fail(Code::setting, "a window has no key {}", in_quotes(key));
    return write_text(entry->second, text, capacity);
  });
}

[[gnu::noinline]] plumb_status plumb_window_set_info(plumb_window window, const char* info) {
  return with(__func__, window, [&](Window& found) {
    const auto entries = parse_info(info);
    return found.set_hints(entries.ok() ? *entries : InfoEntries(), entries.status());
  });
}
