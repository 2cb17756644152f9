#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <thread>

#include "base/descriptor.hpp"
#include "base/status.hpp"
#include "memory/segment.hpp"

// A process in another user namespace cannot be looked into through /proc. It hands its descriptors
// over itself, from a datagram socket with an abstract name:
//
//   client ---- secret, descriptor, inode ---> server     repeated until it is answered
//   client <--- one byte, and SCM_RIGHTS ----- server     the byte alone is a refusal
//
// Anyone can send to such a socket. The server keeps nothing per client, ignores a request without
// the secret, and refuses another user's.

namespace plumb::core {

// What a client must know of a server.
struct DescriptorSource {
  // For a server of this process, which may be started later.
  static DescriptorSource random();

  std::int32_t pid = 0;
  std::uint64_t name = 0;
  std::array<std::uint64_t, 2> secret{};
};

// Answers from a thread of its own, which takes no lock, so a client may wait under any.
class DescriptorServer {
 public:
  static Result<std::unique_ptr<DescriptorServer>> start(const DescriptorSource& source);

  DescriptorServer(const DescriptorSource& source, Descriptor socket)
      : source_(source), socket_(std::move(socket)) {}
  DescriptorServer(const DescriptorServer&) = delete;
  DescriptorServer& operator=(const DescriptorServer&) = delete;
  ~DescriptorServer();

 private:
  void answer_one() const;

  const DescriptorSource source_;
  const Descriptor socket_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

// The first request to a server, which has `limit` to start. If it hands `key` over, its process's
// descriptors come from it from then on. These functions are thread-safe.
Status add_descriptor_source(const DescriptorSource& source, const FileKey& key,
                             std::chrono::milliseconds limit);
void remove_descriptor_source(std::int32_t pid);
std::optional<DescriptorSource> descriptor_source_of(std::int32_t pid);

// Of a source that was added. Waits for as long as its process lives, as it may only be stopped.
Result<Descriptor> request_descriptor(const DescriptorSource& source, const FileKey& key);
bool has_ended(const DescriptorSource& source);

}  // namespace plumb::core
