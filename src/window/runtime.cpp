#include "window/runtime.hpp"

#include <unistd.h>

#include "engine/progress.hpp"
#include "window/dispatcher.hpp"
#include "window/setup/services.hpp"
#include "wireup/wire_up.hpp"

namespace plumb::core {

struct Runtime::Parts {
  Parts(ObserverFactory make_observer, void (*drive_host)())
      : services(engine, make_observer), progress(engine, drive_host) {}

  const pid_t owner = ::getpid();
  Engine engine;
  WindowServices services;
  Dispatcher dispatcher{engine, services.responder, services.sessions, services.keys};
  Progress progress;  // Last, since it polls the others until it ends.
};

Runtime::Runtime(ObserverFactory make_observer, void (*drive_host)())
    : parts_(std::make_unique<Parts>(make_observer, drive_host)) {}

Runtime::~Runtime() {
  // A forked child has no agent to stop, and the transports are its parent's.
  if (parts_->owner != ::getpid()) [[maybe_unused]]
    const Parts* abandoned = parts_.release();
}

Result<std::shared_ptr<Team>> Runtime::join(Exchange& exchange, const Status& refusal) {
  PLUMB_LET(roster, wire_up(parts_->progress, exchange, refusal));
  return std::make_shared<Team>(parts_->progress, roster, roster->id());
}

bool Runtime::serve() { return parts_->progress.poll_if_needed(); }

bool Runtime::needs_serving() const { return parts_->progress.has_clients(); }

bool Runtime::is_crowded() const { return parts_->progress.crowded(); }

Engine& Runtime::engine() const { return parts_->engine; }

WindowServices& Runtime::services() const { return parts_->services; }

}  // namespace plumb::core
