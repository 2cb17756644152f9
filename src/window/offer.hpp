#pragma once

#include <cstdint>
#include <optional>

#include "memory/heap.hpp"
#include "window/regions.hpp"
#include "window/window.hpp"
#include "wire/codec.hpp"

namespace plumb::core {

// What every rank tells every other about a new window, before any memory is reserved.
struct Offer {
  Flavor flavor = Flavor::allocated;
  bool noncontiguous = false;
  std::uint64_t bytes = 0;
  std::uint64_t unit = 1;
  Alignment required;
  Alignment preferred;
  std::uint64_t address = 0;  // Of a created window's memory.
  std::optional<HeapChunk> chunk;

  ByteString encode() const {
    WireWriter writer;
    writer.put(flavor).put_flag(noncontiguous).put(bytes).put(unit);
    writer.put(required.bytes()).put(preferred.bytes()).put(address);
    put_chunk(writer, chunk);
    return writer.take();
  }

  static std::optional<Offer> decode(ConstBytes encoded) {
    WireReader reader(encoded);
    const Offer offer{.flavor = reader.get<Flavor>(),
                      .noncontiguous = reader.get_flag(),
                      .bytes = reader.get<std::uint64_t>(),
                      .unit = reader.get<std::uint64_t>(),
                      .required = Alignment::found_in(reader.get<std::uint64_t>()),
                      .preferred = Alignment::found_in(reader.get<std::uint64_t>()),
                      .address = reader.get<std::uint64_t>(),
                      .chunk = get_chunk(reader)};
    return reader.finished() ? std::optional(offer) : std::nullopt;
  }
};

}  // namespace plumb::core
