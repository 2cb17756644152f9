#pragma once

#include "memory/segment.hpp"
#include "wire/codec.hpp"

// A FileKey inside a message.

namespace plumb::core {

inline void put_file_key(WireWriter& writer, const FileKey& key) {
  writer.put(key.pid).put(key.fd).put(key.inode);
}

inline FileKey get_file_key(WireReader& reader) {
  return {reader.get<std::int32_t>(), reader.get<std::int32_t>(), reader.get<std::uint64_t>()};
}

}  // namespace plumb::core
