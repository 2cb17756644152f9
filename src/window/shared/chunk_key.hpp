#pragma once

#include <optional>

#include "memory/file_key.hpp"
#include "memory/heap.hpp"
#include "memory/own_memory.hpp"
#include "window/shared/stripe_directory.hpp"
#include "wire/codec.hpp"

namespace plumb::core {

// What a peer on the node needs to map some of a process's heap or of its moved memory, and to
// update it atomically.
struct ChunkKey {
  HeapChunk chunk;
  FileKey stripes;

  // Empty unless peers can map all of this process's `bytes` at `address`.
  static std::optional<ChunkKey> of(const void* address, std::uint64_t bytes,
                                    const ProcessStripes& stripes) {
    std::optional<HeapChunk> chunk = heap_chunk_of(address, bytes);
    if (!chunk) chunk = moved_chunk_of(address, bytes);
    const std::optional<FileKey> file = stripes.file();
    if (!chunk || !file) return std::nullopt;
    return ChunkKey{*chunk, *file};
  }
};

inline void put_chunk_key(WireWriter& writer, const std::optional<ChunkKey>& key) {
  writer.put_flag(key.has_value());
  if (!key) return;
  put_file_key(writer, key->chunk.file);
  writer.put(key->chunk.offset).put(key->chunk.bytes).put(key->chunk.address);
  put_file_key(writer, key->stripes);
}

inline std::optional<ChunkKey> get_chunk_key(WireReader& reader) {
  if (!reader.get_flag()) return std::nullopt;
  return ChunkKey{.chunk = {.file = get_file_key(reader),
                            .offset = reader.get<std::uint64_t>(),
                            .bytes = reader.get<std::uint64_t>(),
                            .address = reader.get<std::uint64_t>()},
                  .stripes = get_file_key(reader)};
}

// A name tells a chunk from any other that its owner has had: its place in the heap's file is never
// reused, and that of moved memory is its address.
inline constexpr std::size_t kChunkNameBytes = 16;

inline void put_chunk_name(WireWriter& writer, const HeapChunk& chunk) {
  writer.put(chunk.address).put(chunk.offset);
}

// Reads a name, and returns whether this process still has that chunk.
inline bool get_live_chunk_name(WireReader& reader) {
  const auto address = reader.get<std::uint64_t>();
  const auto offset = reader.get<std::uint64_t>();
  if (offset == address) return is_moved_chunk(address);
  const std::optional<HeapChunk> chunk = heap_chunk_of(pointer_to(address), 1);
  return chunk && chunk->offset == offset;
}

}  // namespace plumb::core
