#pragma once

#include <cstdint>
#include <optional>

#include "window/setup/window_request.hpp"
#include "window/shared/chunk_key.hpp"
#include "wire/codec.hpp"

namespace plumb::core {

// What a rank tells the others of its block about a new window, before any memory is reserved.
struct Proposal {
  Flavor flavor = Flavor::allocated;
  bool noncontiguous = false;
  std::uint64_t bytes = 0;
  std::uint64_t unit = 1;
  Alignment required;
  Alignment preferred;
  std::uint64_t address = 0;  // Of a created window's memory.
  std::optional<ChunkKey> chunk;

  ByteString encode() const {
    WireWriter writer;
    writer.put(flavor).put_flag(noncontiguous).put(bytes).put(unit);
    writer.put(required.bytes()).put(preferred.bytes()).put(address);
    put_chunk_key(writer, chunk);
    return writer.take();
  }

  static std::optional<Proposal> decode(ConstBytes encoded) {
    WireReader reader(encoded);
    const Proposal proposal{.flavor = reader.get<Flavor>(),
                            .noncontiguous = reader.get_flag(),
                            .bytes = reader.get<std::uint64_t>(),
                            .unit = reader.get<std::uint64_t>(),
                            .required = Alignment::found_in(reader.get<std::uint64_t>()),
                            .preferred = Alignment::found_in(reader.get<std::uint64_t>()),
                            .address = reader.get<std::uint64_t>(),
                            .chunk = get_chunk_key(reader)};
    return reader.finished() ? std::optional(proposal) : std::nullopt;
  }
};

}  // namespace plumb::core
