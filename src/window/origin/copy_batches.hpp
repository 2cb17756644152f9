#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "transports/transport.hpp"
#include "window/access/operation.hpp"

namespace plumb::core {

// The copies that are under way to one target, in numbered batches. A RemoteMemory only tells
// whether all its copies are complete, which never comes true while another thread keeps adding to
// it. So a wait seals the open batch, and later copies go to a second RemoteMemory:
//
//   start() --> open batch --has_settled()--> sealed batch --complete--> its RemoteMemory is spare
//
// A batch has one RemoteMemory for each registration that it touches. Under the engine's lock.
class CopyBatches {
 public:
  // One registration of the target. A batch shares it until its copies there are complete.
  class Destination {
   public:
    explicit Destination(ConstBytes key) : key_(key.begin(), key.end()) {}

   private:
    friend class CopyBatches;
    ByteString key_;
    std::unique_ptr<RemoteMemory> open_;
    std::unique_ptr<RemoteMemory> sealed_;
    std::unique_ptr<RemoteMemory> spare_;
  };
  using DestinationPtr = std::shared_ptr<Destination>;
  using Opener = std::function<Result<std::unique_ptr<RemoteMemory>>(ConstBytes key)>;

  explicit CopyBatches(Opener open_remote) : open_remote_(std::move(open_remote)) {}

  // As RemoteMemory::start, but a short source is the caller's again on return.
  Result<std::size_t> start(const DestinationPtr& to, Direction direction,
                            std::span<const CopyPiece> pieces);

  // The batch whose completion covers all the copies so far; 0 if they are complete.
  std::uint32_t newest() const {
    if (!open_.empty() || !failure_.ok()) return open_number_;
    return !sealed_.empty() ? sealed_number_ : 0;
  }
  // Once a copy has failed, every batch fails.
  Result<bool> has_settled(std::uint32_t batch);
  // Whether nothing is under way any more, whatever the outcome.
  bool has_drained();

 private:
  // So aligned that every transport takes it, since a piece is as long as its alignment at least.
  struct alignas(kShortSourceBytes) ShortSource {
    std::array<std::byte, kShortSourceBytes> bytes;
  };
  static constexpr std::size_t kMostShortSources = 1024;  // In one batch.

  Result<std::size_t> start_short_put(RemoteMemory& remote, const CopyPiece& piece);
  void seal();
  bool settle_sealed();

  Opener open_remote_;
  std::list<ShortSource> open_sources_;
  std::list<ShortSource> sealed_sources_;
  std::vector<DestinationPtr> open_;
  std::vector<DestinationPtr> sealed_;
  std::uint32_t open_number_ = 1;
  std::uint32_t sealed_number_ = 0;
  Status failure_;
};

}  // namespace plumb::core
