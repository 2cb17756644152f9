#pragma once

#include <memory>

#include "window/origin/target_table.hpp"
#include "window/setup/services.hpp"
#include "window/setup/window_request.hpp"
#include "window/target/local_target.hpp"

namespace plumb::core {

// What the ranks make together for a window. Dropping it releases this rank's share.
struct WindowResources {
  Hints hints;  // What is in force, which need not be what was asked.
  std::unique_ptr<Observer> observer;
  std::shared_ptr<const NodeBlock> block;
  TargetTable targets;
  std::unique_ptr<LocalTarget> local;
};

// Collective over `team`, which becomes the window's own. Fails on all ranks or none.
Result<WindowResources> build_window(WindowServices& services, Team& team,
                                     const WindowRequest& request);

}  // namespace plumb::core
