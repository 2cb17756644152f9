#pragma once

#include <mutex>
#include <optional>

namespace plumb::mpi {

// A value that can be reached only under its mutex. It is made at the first lock(), so that an
// object which holds containers still starts as zeros and needs no constructor.
template <class Value>
class Synchronized {
 public:
  // Holds the mutex while it lives.
  class Locked {
   public:
    explicit Locked(Synchronized& owner)
        : lock_(owner.mutex_),
          value_(owner.value_ ? *owner.value_ : owner.value_.emplace(Value{})) {}

    Value& operator*() const { return value_; }
    Value* operator->() const { return &value_; }

   private:
    std::lock_guard<std::mutex> lock_;
    Value& value_;
  };

  Locked lock() { return Locked(*this); }

 private:
  std::mutex mutex_;
  std::optional<Value> value_;
};

}  // namespace plumb::mpi
