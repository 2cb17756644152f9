#pragma once

#include <vector>

#include "engine/engine.hpp"
#include "window/target/served_window.hpp"

namespace plumb::core {

// Looks after the origins that wait for the locks of this process's windows: tells the next one
// when its turn has come, and all of them when a holder has ended. Under the engine's lock.
class LockServer {
 public:
  explicit LockServer(Engine& engine) : engine_(engine) {}

  // Queues the origin unless it gets the lock at once.
  LockWord::Verdict lock(ServedWindow& window, Peer& origin, bool exclusive);
  // The lock is held in that way.
  void unlock(ServedWindow& window, Peer& origin, bool exclusive);
  // The origin gets a failure notice if a holder has ended.
  void watch_holders(const ServedWindow& window, Peer& origin);
  // Looks at those who hold the window's lock, and returns one that has ended, if any has.
  Peer* find_lost_holder(const ServedWindow& window);

  // Allocates nothing.
  void forget(const ServedWindow& window);
  // Does what handlers had to put off, or could not know of. Returns whether there was anything.
  bool advance() { return (!contended_.empty() || !watches_.empty()) && attend(); }

 private:
  struct Watch {
    const ServedWindow* window;
    Peer* origin;
  };

  bool attend();
  bool grant(ServedWindow& window);
  void answer_watches();

  Engine& engine_;
  std::vector<ServedWindow*> contended_;
  std::vector<Watch> watches_;
};

}  // namespace plumb::core
