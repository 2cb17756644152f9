#pragma once

#include "base/descriptor.hpp"
#include "base/status.hpp"
#include "memory/segment.hpp"

namespace plumb::core::shm {

// A pipe that wakes its owner. Unlike a futex it can be polled together with sockets, and unlike an
// eventfd a peer can open it through /proc. Everyone holds it for reading and writing, so it never
// raises SIGPIPE and never reads as closed.
class Doorbell {
 public:
  static Result<Doorbell> create();
  static Result<Doorbell> open(const FileKey& key);

  const FileKey& key() const { return key_; }
  int fd() const { return pipe_.get(); }

  void ring() const;
  void silence() const;

 private:
  Doorbell(Descriptor pipe, const FileKey& key) : pipe_(std::move(pipe)), key_(key) {}

  Descriptor pipe_;
  FileKey key_;
};

// Whether the process that made `key` is known to have ended or closed the file. Copies that its
// children inherited do not count.
bool is_gone(const FileKey& key);

}  // namespace plumb::core::shm
