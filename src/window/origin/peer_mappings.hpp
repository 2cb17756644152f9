#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>

#include "window/shared/chunk_key.hpp"

namespace plumb::core {

// A chunk of a peer's heap in this process, with that peer's stripes.
struct ChunkMapping {
  HeapChunk chunk;
  std::shared_ptr<const Mapping> stripes;
  Mapping memory;
};

// Some of such a chunk, which stays mapped for as long as `mapping` is kept.
struct PeerMemory {
  std::byte* data = nullptr;
  StripeView stripes;
  std::shared_ptr<const ChunkMapping> mapping;
};

// Maps the chunks of peers' heaps, each once however many windows use it. One per process;
// thread-safe, under a lock of its own.
class PeerMappings {
 public:
  // The `bytes` at the owner's `address`. Empty if the chunk cannot be mapped, or too many are: the
  // caller then takes a slower route.
  std::optional<PeerMemory> map(const ChunkKey& key, std::uint64_t address, std::uint64_t bytes);

 private:
  using FileId = std::pair<std::int32_t, std::uint64_t>;             // Process and inode.
  using ChunkId = std::tuple<FileId, std::uint64_t, std::uint64_t>;  // Then offset and bytes.

  std::shared_ptr<const ChunkMapping> map_chunk(const ChunkKey& key);
  std::shared_ptr<const Mapping> map_stripes(const FileKey& key);

  std::mutex mutex_;
  std::map<ChunkId, std::weak_ptr<const ChunkMapping>> chunks_;
  std::map<FileId, std::weak_ptr<const Mapping>> stripes_;
  std::size_t next_sweep_ = 0;
};

}  // namespace plumb::core
