#pragma once

#include <plumb/plumb.h>

#include <memory>
#include <string_view>

#include "api/boundary.hpp"
#include "api/handle_table.hpp"
#include "datatype/layout.hpp"
#include "team/team.hpp"
#include "window/runtime.hpp"
#include "window/window.hpp"

// From the program's handles to the core's objects.

namespace plumb::core::api {

// Hidden, so that a look-up needs no load from the global offset table.
[[gnu::visibility("hidden")]] extern constinit HandleTable<Team> team_table;
[[gnu::visibility("hidden")]] extern constinit HandleTable<Window> window_table;
[[gnu::visibility("hidden")]] extern constinit HandleTable<const Layout> layout_table;

Result<Team*> resolve(plumb_team team);
Result<Window*> resolve(plumb_window window);
// `role` names the argument in a message.
Result<Shape> resolve(plumb_layout layout, std::string_view role);

// guarded(), for a body that takes the object behind a team or a window. Out of line, to keep the
// fast paths that fall back on it free of a stack frame. The call site has been noted.
template <class Handle, class Body>
[[gnu::noinline]] plumb_status run_on(const char* call, Handle handle, Body body) noexcept {
  return guarded(call, [&]() -> Status {
    PLUMB_LET(object, resolve(handle));
    return body(*object);
  });
}

// The same, for the public function itself.
template <class Handle, class Body>
[[gnu::always_inline]] inline plumb_status with(const char* call, Handle handle,
                                                Body body) noexcept {
  note_call_site();
  return run_on(call, handle, body);
}

// The process's runtime. It lasts while a team or a window does, so that a program that never calls
// plumb_finalize() still sends its last messages before it ends.
std::shared_ptr<Runtime> shared_runtime();

// `object`, as a pointer that also keeps `runtime` alive until the object is gone.
template <class T>
std::shared_ptr<T> tied_to(std::shared_ptr<Runtime> runtime, std::shared_ptr<T> object) {
  struct Tie {
    std::shared_ptr<Runtime> runtime;
    std::shared_ptr<T> object;
  };
  const auto tie = std::make_shared<Tie>(Tie{std::move(runtime), std::move(object)});
  return {tie, tie->object.get()};
}

}  // namespace plumb::core::api
