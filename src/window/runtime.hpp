#pragma once

#include <memory>

#include "base/status.hpp"
#include "bootstrap/exchange.hpp"
#include "team/team.hpp"
#include "window/access/observer.hpp"

namespace plumb::core {

struct WindowServices;

// All that a front door starts once per process. Outlives its teams and windows.
class Runtime {
 public:
  // `drive_host`, if not null, makes the host MPI progress. plumb calls it in every wait and in
  // every Nth flush or sync, on the program's threads and with no lock held.
  explicit Runtime(ObserverFactory make_observer = nullptr, void (*drive_host)() = nullptr);
  // Stops the agent and closes the transports, once what was sent is on its way. Not collective.
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  // Wires up the ranks of `exchange`. Collective: a refusal, a bad setting or an unreachable peer
  // on one rank fails it on all. Threads may join different exchanges at once.
  Result<std::shared_ptr<Team>> join(Exchange& exchange, const Status& refusal = {});

  // Serves peers and advances pending operations, for a host's progress hook. Thread-safe; never
  // waits or calls the host, and is nearly free while no window uses messages. Returns whether
  // anything happened.
  bool serve();
  // Whether a window uses messages.
  bool needs_serving() const;
  // Whether this node has more ranks than processors.
  bool is_crowded() const;

  Engine& engine() const;
  WindowServices& services() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace plumb::core
