#include "window/peer_heaps.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "window/regions.hpp"

namespace plumb::core {
namespace {

// A quarter of the usual vm.max_map_count; the rest is the program's.
constexpr std::size_t kMostMappedChunks = 16384;
// A dynamic window may see chunks come and go without end.
constexpr std::size_t kMostChunksPerWindow = kMostMappedChunks / 4;

class ChunkMappings {
 public:
  // Never destroyed: windows may outlive static objects.
  static ChunkMappings& instance() {
    static auto& mappings = *new ChunkMappings;
    return mappings;
  }

  std::shared_ptr<const Mapping> get(const HeapChunk& chunk) {
    const Key key{chunk.file.pid, chunk.file.inode, chunk.offset, chunk.bytes};
    const std::lock_guard lock(mutex_);
    if (const auto known = mappings_.find(key); known != mappings_.end()) {
      if (auto mapping = known->second.lock()) return mapping;
    }
    if (mappings_.size() >= next_sweep_) {
      std::erase_if(mappings_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = std::min(2 * mappings_.size() + 1, kMostMappedChunks);
    }
    if (mappings_.size() >= kMostMappedChunks) return nullptr;
    const Result<SharedFile> file = SharedFile::open(chunk.file);
    if (!file.ok()) return nullptr;
    // An alignment that the owner asked for holds in this process too.
    const Alignment alignment = std::min(Alignment::found_in(chunk.address), kMaxAlignment);
    Result<Mapping> mapped = file->map(chunk.offset, chunk.bytes, alignment);
    if (!mapped.ok()) return nullptr;
    auto mapping = std::make_shared<const Mapping>(std::move(*mapped));
    mappings_[key] = mapping;
    return mapping;
  }

 private:
  using Key = std::tuple<std::int32_t, std::uint64_t, std::uint64_t, std::uint64_t>;

  std::mutex mutex_;
  std::map<Key, std::weak_ptr<const Mapping>> mappings_;
  std::size_t next_sweep_ = 0;
};

}  // namespace

std::byte* PeerHeaps::map(const HeapChunk& chunk, std::uint64_t address, std::uint64_t bytes) {
  if (!Region{chunk.address, chunk.bytes}.holds(address, bytes)) return nullptr;
  const std::shared_ptr<const Mapping> mapping = ChunkMappings::instance().get(chunk);
  if (mapping == nullptr) return nullptr;
  if (mappings_.size() >= kMostChunksPerWindow && !mappings_.contains(mapping)) return nullptr;
  mappings_.insert(mapping);
  return mapping->data() + (address - chunk.address);
}

}  // namespace plumb::core
