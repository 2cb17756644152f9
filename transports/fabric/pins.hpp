#pragma once

#include <limits>
#include <map>
#include <memory>

#include "transports/transport.hpp"

namespace plumb::core::fabric {

// What registered memory is for.
enum class PinUse : std::uint8_t {
  source,   // Of puts. It may be read-only.
  local,    // Either end of this process's own copies.
  packets,  // The same, and messages.
  exposed,  // As `local`, and for peers' copies.
};

// A library's calls for registering memory.
class Pinner {
 public:
  struct Handle {
    void* region = nullptr;
    void* descriptor = nullptr;  // What a copy passes for a local buffer.
  };

  // Code::no_memory if the limit on locked memory may be the reason for a failure.
  virtual Result<Handle> pin(Bytes memory, PinUse use) = 0;
  virtual void unpin(Handle handle, Bytes memory) = 0;
  virtual Result<ByteString> key_of(Handle handle, Bytes memory) = 0;

 protected:
  ~Pinner() = default;
};

class Pins;
class UnmapWatch;

// Memory that is registered for as long as this object lives. Each copy that uses it shares it.
class Pin {
 public:
  Pin(Pins& owner, Bytes memory) : owner_(owner), memory_(memory) {}
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin();

  void* descriptor() const { return handle_.descriptor; }

 private:
  friend class Pins;
  Pins& owner_;
  Bytes memory_;
  Pinner::Handle handle_;
};

using PinPtr = std::shared_ptr<const Pin>;

// All that one fabric has registered. It keeps a registration for further copies only where it will
// hear of the memory's end, from the core or from the kernel. It stays clear of the limit on locked
// memory. It outlives its pins.
class Pins {
 public:
  static constexpr std::size_t kMostKept = 1024;

  // Before the library opens.
  explicit Pins(Pinner& pinner);

  void rely_on(const LastingMemory* lasting) { lasting_ = lasting; }

  // The first registration, for a library that needs local buffers registered.
  Result<PinPtr> pin_packets(Bytes packets);

  // What the kernel has pinned for this fabric so far. 0 if the library only uses sockets.
  std::uint64_t pinned_by_kernel() const;
  // A library that pins will take about `library_bytes` more for itself, and hangs or drops its
  // connections if it cannot. So this fails unless the limit has room for those, and otherwise
  // shares out the rest. The kernel counts a registration once for each of the `cards`.
  Status fit_into_limit(std::uint64_t library_bytes, std::uint64_t cards = 1);

  // As Transport::register_memory.
  Result<std::unique_ptr<Registration>> expose(Bytes memory);

  // For a local buffer: a registration that exists already, or null.
  PinPtr find(Bytes buffer);
  // The same, but makes one if it must. Null if the library refuses. `has_gaps`: the copy uses only
  // parts of the buffer, so other threads may be freeing the rest.
  PinPtr obtain(Bytes buffer, Direction direction, bool has_gaps = false);

  void forget(ConstBytes memory);
  // Lets go of the pages that the program has unmapped. Cheap if there are none.
  void release_unmapped();
  // Becomes readable when that is due; -1 for none.
  int bell() const;

 private:
  friend class Pin;
  class Exposure;

  struct Kept {
    PinPtr pin;
    bool exposed = false;  // It stays until its Registration ends.
    std::uint64_t last_use = 0;
  };
  using KeptPins = std::multimap<std::uintptr_t, Kept>;  // By address.

  Result<PinPtr> try_make(Bytes memory, PinUse use);
  Result<PinPtr> make_with_room(Bytes memory, PinUse use);
  Result<PinPtr> make_or_warn(Bytes memory, PinUse use);
  bool watch(ConstBytes memory);
  void forget_unmapped();
  PinPtr keep(Bytes memory, bool evicts);
  void add(const PinPtr& pin, bool exposed);
  KeptPins::iterator drop(KeptPins::iterator kept);
  // The first that could reach past `address`.
  KeptPins::iterator first_near(std::uintptr_t address);
  void drop_oldest();
  bool drop_idle();

  Pinner& pinner_;
  const LastingMemory* lasting_ = nullptr;
  bool serves_local_buffers_ = false;
  UnmapWatch* watch_ = nullptr;
  std::uint64_t changes_seen_ = 0;
  std::uint64_t budget_ = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t pinned_ = 0;
  std::uint64_t pinned_by_others_;  // In this process, at the start.
  bool gave_notice_ = false;
  std::uint64_t uses_ = 0;
  std::size_t unexposed_ = 0;  // Of those kept.
  std::size_t longest_ = 0;    // Of those kept, at least.
  KeptPins kept_;
};

}  // namespace plumb::core::fabric
