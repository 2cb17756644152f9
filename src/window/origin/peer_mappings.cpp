#include "window/origin/peer_mappings.hpp"

#include <algorithm>

#include "window/shared/regions.hpp"

namespace plumb::core {
namespace {

// A quarter of the usual vm.max_map_count; the rest is the program's.
constexpr std::size_t kMostMappedChunks = 16384;

Result<Mapping> map_peer_file(const FileKey& key, std::uint64_t offset, std::uint64_t bytes,
                              Alignment alignment) {
  PLUMB_LET(file, SharedFile::open(key));
  return file.map(offset, bytes, alignment);
}

}  // namespace

std::optional<PeerMemory> PeerMappings::map(const ChunkKey& key, std::uint64_t address,
                                            std::uint64_t bytes) {
  if (!Region{key.chunk.address, key.chunk.bytes}.holds(address, bytes)) return std::nullopt;
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const ChunkMapping> mapping = map_chunk(key);
  if (mapping == nullptr) return std::nullopt;
  std::byte* const data = mapping->memory.data() + (address - key.chunk.address);
  const StripeView stripes{ProcessStripes::table_in(*mapping->stripes), address - address_of(data)};
  return PeerMemory{data, stripes, std::move(mapping)};
}

std::shared_ptr<const ChunkMapping> PeerMappings::map_chunk(const ChunkKey& key) {
  const HeapChunk& chunk = key.chunk;
  const ChunkId id{{chunk.file.pid, chunk.file.inode}, chunk.offset, chunk.bytes};
  if (const auto known = chunks_.find(id); known != chunks_.end()) {
    if (auto mapping = known->second.lock()) return mapping;
  }
  if (chunks_.size() >= next_sweep_) {
    const auto is_unused = [](const auto& entry) { return entry.second.expired(); };
    std::erase_if(chunks_, is_unused);
    std::erase_if(stripes_, is_unused);
    next_sweep_ = std::min(2 * chunks_.size() + 1, kMostMappedChunks);
  }
  if (chunks_.size() >= kMostMappedChunks) return nullptr;

  std::shared_ptr<const Mapping> stripes = map_stripes(key.stripes);
  if (stripes == nullptr) return nullptr;
  // An alignment that the owner asked for holds in this process too.
  Result<Mapping> memory =
      map_peer_file(chunk.file, chunk.offset, chunk.bytes,
                    std::min(Alignment::found_in(chunk.address), kMaxAlignment));
  if (!memory.ok()) return nullptr;
  auto mapping = std::make_shared<const ChunkMapping>(
      ChunkMapping{chunk, std::move(stripes), std::move(*memory)});
  chunks_[id] = mapping;
  return mapping;
}

std::shared_ptr<const Mapping> PeerMappings::map_stripes(const FileKey& key) {
  std::weak_ptr<const Mapping>& known = stripes_[{key.pid, key.inode}];
  if (auto mapping = known.lock()) return mapping;
  Result<Mapping> memory = map_peer_file(key, 0, sizeof(Stripes), kLineAlignment);
  if (!memory.ok()) return nullptr;
  auto mapping = std::make_shared<const Mapping>(std::move(*memory));
  known = mapping;
  return mapping;
}

}  // namespace plumb::core
