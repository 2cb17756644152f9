#include "api/handles.hpp"

#include <mutex>

#include "api/arguments.hpp"
#include "diagnosis/observers.hpp"

namespace plumb::core::api {
namespace {

Status bad_handle(std::string_view role, std::uint64_t id) {
  if (id == 0) return fail(Code::handle, "the {} is null", role);
  return fail(Code::handle, "the {} was freed, or never made", role);
}

}  // namespace

constinit HandleTable<Team> team_table;
constinit HandleTable<Window> window_table;
constinit HandleTable<const Layout> layout_table;

Result<Team*> resolve(plumb_team team) {
  if (Team* found = team_table.find(team.id)) return found;
  return bad_handle("team", team.id);
}

Result<Window*> resolve(plumb_window window) {
  call_window = window.id;
  if (Window* found = window_table.find(window.id)) return found;
  return bad_handle("window", window.id);
}

Result<Shape> resolve(plumb_layout layout, std::string_view role) {
  const Layout* item = layout_table.find(layout.id);
  if (is_contiguous(layout)) {
    PLUMB_LET(element, checked_element(static_cast<plumb_type>(layout.id)));
    item = &Layout::of(element);
  }
  if (item == nullptr) return bad_handle(role, layout.id);
  if (layout.count < 0) {
    return fail(Code::count, "the {} has a negative count, {}", role, layout.count);
  }
  return Shape{item, static_cast<std::uint64_t>(layout.count)};
}

std::shared_ptr<Runtime> shared_runtime() {
  static std::mutex mutex;
  // Never destroyed: the program's exit handlers may still call plumb.
  static auto& current = *new std::weak_ptr<Runtime>;
  const std::lock_guard lock(mutex);
  auto runtime = current.lock();
  if (runtime == nullptr) current = runtime = std::make_shared<Runtime>(make_observer);
  return runtime;
}

}  // namespace plumb::core::api
