#pragma once

#include <optional>
#include <thread>

#include "window/access/access.hpp"
#include "window/sync/lock_client.hpp"

namespace plumb::core {

// With plumb_locks=deferred, a lock that only messages reach is taken when its epoch first needs
// it. It then travels with the epoch's first operation, if that is short, so lock, put and unlock
// are one round trip. This is that lock and that operation. Under the engine's lock.
class DeferredLock {
 public:
  DeferredLock(int rank, bool exclusive) : rank_(rank), exclusive_(exclusive) {}

  int rank() const { return rank_; }
  bool is_exclusive() const { return exclusive_; }
  bool is_of_this_thread() const { return thread_ == std::this_thread::get_id(); }

  bool has_operation() const { return header_.has_value(); }
  // Copies the operation's operands. False if it cannot travel with the lock.
  bool try_keep(const Access& access);

  // Gets the lock, and completes the operation under it. With `unlock`, which needs an operation,
  // the lock is released again.
  Status take(LockClient& client, Routes& routes, bool unlock, EngineLock& lock) const;

 private:
  int rank_;
  bool exclusive_;
  std::thread::id thread_ = std::this_thread::get_id();  // Which called lock.

  std::optional<MessageHeader> header_;
  ByteString payload_;
  std::byte* result_ = nullptr;
};

}  // namespace plumb::core
