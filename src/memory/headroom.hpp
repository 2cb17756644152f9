#pragma once

#include "base/status.hpp"

namespace plumb::core {

// Keeps the heap from running out in the middle of a collective call, where one rank would fail
// alone and leave the others waiting. A front door holds one for the length of each call that makes
// a team or a window.
//
// It sets address space aside, which costs no memory, and gives that back if `new` finds none.
class Headroom {
 public:
  explicit Headroom(int ranks);

  // A failure if there is too little for the call. What an earlier call set aside then lasts to
  // tell the other ranks.
  const Status& status() const { return status_; }

 private:
  // While any exists, plumb's new-handler stands in front of the program's.
  struct Handler {
    Handler();
    Handler(const Handler&) = delete;
    Handler& operator=(const Handler&) = delete;
    ~Handler();
  };

  Handler handler_;
  Status status_;
};

}  // namespace plumb::core
