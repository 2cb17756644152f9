// The target's checks of windows, ranges, types and layouts. The input is a list of records in a
// dense form, whose fields are mostly near what is allowed and sometimes anything at all.

#include "tests/fuzz/fuzz.hpp"
#include "tests/wire/bytes.hpp"
#include "tests/wire/played_origin.hpp"

namespace plumb::core {
namespace {

// `likely`, a small number, one near the window's size or the ends of the range, or any.
std::uint64_t read_number(WireReader& reader, std::uint64_t likely) {
  const auto form = reader.get<std::uint8_t>();
  const auto nearby = [&](std::uint64_t value) { return value + reader.get<std::int8_t>(); };
  switch (form % 8) {
    case 0:
    case 1:
      return likely;
    case 2:
      return form / 8 * 4;
    case 3:
      return nearby(0);
    case 4:
      return nearby(PlayedOrigin::kWindowBytes);
    case 5:
      return nearby(std::uint64_t{1} << form / 4);
    case 6:
      return reader.get<std::uint16_t>();
    default:
      return reader.get<std::uint64_t>();
  }
}

void send_record(PlayedOrigin& origin, WireReader& reader) {
  constexpr int kKinds = static_cast<int>(MessageKind::last) + 1;
  MessageHeader header;
  header.kind = static_cast<MessageKind>(reader.get<std::uint8_t>() % kKinds);
  header.flags = reader.get<std::uint8_t>();
  header.element = reader.get<std::uint8_t>() % 32;
  header.op = reader.get<std::uint8_t>() % 16;
  const auto choice = reader.get<std::uint8_t>();
  header.context = 1 + choice % 3;
  const std::uint64_t start = header.context == PlayedOrigin::kDynamic ? origin.region() : 0;

  std::vector<WireRun> runs(header.has(kScattered) ? choice / 64 : 0);
  std::uint64_t bytes = runs.empty() ? 8 : 0;
  for (WireRun& run : runs) {
    run = {static_cast<std::int64_t>(start + read_number(reader, 0)),
           static_cast<std::int64_t>(read_number(reader, 32)),
           static_cast<std::uint32_t>(read_number(reader, 32)),
           static_cast<std::uint32_t>(read_number(reader, 2))};
    bytes += std::uint64_t{run.block} * run.count;
  }
  header.offset = runs.empty() ? start + read_number(reader, 0) : read_number(reader, runs.size());
  header.argument = read_number(reader, bytes);
  const ByteString payload = payload_of(runs, read_number(reader, header.argument) % (64 * kKiB));
  header.payload_bytes = static_cast<std::uint32_t>(payload.size());
  if (!is_framable(header)) return;

  const auto before = std::pair(origin.plain_memory, origin.region_memory);
  const PlayedOrigin::Response response = origin.send(header, Shifted(payload, choice % 16).view());
  expect(response.replies <= 1, "a request is answered once at most");
  const auto unchanged = [](const ByteString& was, const ByteString& is) {
    return std::memcmp(was.data(), is.data(), was.size()) == 0;
  };
  expect(response.refusal.ok() || (unchanged(before.first, origin.plain_memory) &&
                                   unchanged(before.second, origin.region_memory)),
         "a refused record changes nothing");
}

}  // namespace

void fuzz(ConstBytes input) {
  constexpr int kMostRecords = 4;
  PlayedOrigin origin;
  WireReader reader(input);
  for (int i = 0; i < kMostRecords && !reader.rest().empty() && reader.ok(); ++i) {
    send_record(origin, reader);
  }
}

}  // namespace plumb::core
