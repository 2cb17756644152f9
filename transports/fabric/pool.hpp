#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <vector>

#include "transports/fabric/fabric.hpp"

namespace plumb::core::fabric {

// A fixed number of objects that never move. The latest to come back is the next to go out, so a
// quiet job touches few of them.
template <class T, std::size_t kCount>
class Pool {
 public:
  Pool() {
    free_.reserve(kCount);
    for (T& object : *objects_) free_.push_back(&object);
  }

  // The object that take() will give, or null if all are out.
  T* next() const { return free_.empty() ? nullptr : free_.back(); }
  T* take() {
    T* object = free_.back();
    free_.pop_back();
    return object;
  }
  void give_back(T* object) { free_.push_back(object); }

  std::size_t left() const { return free_.size(); }
  bool any_out() const { return free_.size() < kCount; }
  std::span<T> all() { return *objects_; }

 private:
  using Objects = std::array<T, kCount>;
  std::unique_ptr<Objects> objects_ = std::make_unique_for_overwrite<Objects>();
  std::vector<T*> free_;
};

struct alignas(kLineBytes) Packet {
  std::array<std::byte, kPacketBytes> bytes;
};

}  // namespace plumb::core::fabric
