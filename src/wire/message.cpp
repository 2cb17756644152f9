#include "wire/message.hpp"

namespace plumb::core {

void encode_run(const WireRun& run, std::byte* to) {
  store_le(to, run.offset);
  store_le(to + 8, run.stride);
  store_le(to + 16, run.block);
  store_le(to + 20, run.count);
}

WireRun decode_run(const std::byte* from) {
  return {.offset = load_le<std::int64_t>(from),
          .stride = load_le<std::int64_t>(from + 8),
          .block = load_le<std::uint32_t>(from + 16),
          .count = load_le<std::uint32_t>(from + 20)};
}

void put_status(WireWriter& writer, const Status& status) {
  writer.put(status.code());
  if (!status.ok()) writer.put_text(status.message());
}

Status get_status(WireReader& reader) {
  const auto code = reader.get<Code>();
  if (code == Code::ok) return {};
  return {code > Code::last ? Code::protocol : code, std::string(reader.get_text())};
}

}  // namespace plumb::core
