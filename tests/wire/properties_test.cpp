// RC_PARAMS sets RapidCheck's seed and number of cases; CTest fixes the seed.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <random>

#include "engine/reassembler.hpp"
#include "tests/wire/bytes.hpp"
#include "wire/address.hpp"

namespace plumb::core {
namespace {

std::uint64_t any_word() { return *rc::gen::arbitrary<std::uint64_t>(); }
std::size_t any_below(std::size_t limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, limit));
}
std::uint8_t any_octet() { return static_cast<std::uint8_t>(any_below(256)); }

// Sizes shrink, contents need not: one seed stands for all the bytes.
ByteString any_bytes(std::size_t size) {
  std::minstd_rand random(static_cast<unsigned>(any_word()));
  ByteString bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

void corrupt(Bytes bytes) {
  for (std::size_t left = 1 + any_below(3); left > 0; --left) {
    bytes[any_below(bytes.size())] ^= static_cast<std::byte>(1 + any_below(255));
  }
}

EndpointAddress any_address() {
  EndpointAddress address;
  address.process = ProcessId{any_word()};
  address.node = *rc::gen::string<std::string>();
  address.host_name = *rc::gen::string<std::string>();
  address.representation.big_endian = any_below(2) == 1;
  address.representation.elements.resize(any_below(8));
  for (auto& element : address.representation.elements) {
    element = {any_octet(), any_octet(), any_octet()};
  }
  for (std::size_t left = any_below(2 * kTransportCount); left > 0; --left) {
    const auto transport = static_cast<TransportId>(any_below(kTransportCount + 3));
    if (address.find(transport) != nullptr) continue;
    address.entries.push_back({transport, any_bytes(any_below(40))});
  }
  return address;
}

struct Record {
  MessageHeader header;
  ByteString payload;
  bool operator==(const Record&) const = default;
};

Record any_record() {
  constexpr std::size_t kKinds = static_cast<std::size_t>(MessageKind::last) + 1;
  MessageHeader header{static_cast<MessageKind>(any_below(kKinds)),
                       any_octet(),
                       any_octet(),
                       any_octet(),
                       0,
                       any_word(),
                       any_word(),
                       any_word()};
  // Mostly small; otherwise on either side of the largest that is handled in one piece.
  const std::size_t least = any_below(8) == 7 ? kMaxPayloadBytes - 35 : 0;
  header.payload_bytes = static_cast<std::uint32_t>(least + any_below(70));
  if (!is_framable(header)) header.kind = MessageKind::reply;
  return {header, any_bytes(header.payload_bytes)};
}

std::vector<Record> any_records() {
  std::vector<Record> records(1 + any_below(5));
  for (Record& record : records) record = any_record();
  return records;
}

ByteString stream_of(const std::vector<Record>& records) {
  ByteString stream;
  for (const Record& record : records) {
    const std::size_t at = stream.size();
    stream.resize(at + record_bytes(record.header));
    encode_header(record.header, &stream[at]);
    std::copy(record.payload.begin(), record.payload.end(), stream.data() + at + kHeaderBytes);
  }
  return stream;
}

// Reads a stream as a transport might hand it over: in any pieces, each at any address, and some
// straight into the landing zone.
class StreamReader final : private RecordSink {
 public:
  explicit StreamReader(ConstBytes stream) {
    Reassembler reassembler;
    while (!stream.empty() && framed) {
      const std::size_t most = any_below(3) == 0 ? stream.size() : kHeaderBytes + 8;
      std::size_t size = std::min(stream.size(), 1 + any_below(most));
      if (const Bytes zone = reassembler.landing_zone(); !zone.empty() && any_below(2) == 1) {
        size = std::min(size, zone.size());
        std::copy_n(stream.begin(), size, zone.begin());
        reassembler.landed(size, *this);
      } else {
        framed = reassembler.feed(Shifted(stream.first(size), any_below(kOffsets)).view(), *this);
      }
      stream = stream.subspan(size);
    }
  }

  std::vector<Record> records;
  bool framed = true;

 private:
  void handle(const MessageHeader& header, ConstBytes payload) override {
    records.push_back({header, ByteString(payload.begin(), payload.end())});
  }
  Bytes place(const MessageHeader& header) override {
    bulk_ = ByteString(header.payload_bytes);
    return bulk_;
  }
  void placed(const MessageHeader& header) override { handle(header, bulk_); }

  ByteString bulk_;
};

// One instantiation of RapidCheck's machinery serves all properties.
void expect_always(void (*property)()) { EXPECT_TRUE(rc::check(property)); }

// Says where, and spares RapidCheck from having to print the operands.
#define PLUMB_HOLDS(...) \
  if (!(__VA_ARGS__)) RC_FAIL(#__VA_ARGS__)

TEST(WireProperties, AnAddressRoundTripsAtEveryOffsetWithoutItsUnknownTransports) {
  expect_always([] {
    EndpointAddress address = any_address();
    const ByteString bytes = encode(address);
    std::erase_if(address.entries,
                  [](const auto& entry) { return index_of(entry.transport) >= kTransportCount; });
    for (std::size_t offset = 0; offset < kOffsets; ++offset) {
      const auto decoded = decode_address(Shifted(bytes, offset).view());
      PLUMB_HOLDS(decoded.ok() && *decoded == address);
    }
  });
}

TEST(WireProperties, EveryTruncationOfAnAddressIsRefused) {
  expect_always([] {
    const ByteString bytes = encode(any_address());
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      PLUMB_HOLDS(!decode_address(Shifted(ConstBytes(bytes).first(size), 1).view()).ok());
    }
  });
}

TEST(WireProperties, ACorruptAddressIsRefusedOrIsAnAddress) {
  expect_always([] {
    Shifted bytes(encode(any_address()), any_below(kOffsets));
    corrupt(bytes.view());
    const auto decoded = decode_address(bytes.view());
    if (!decoded.ok()) return;
    const ByteString again = encode(*decoded);
    const auto twice = decode_address(again);
    PLUMB_HOLDS(again.size() <= bytes.view().size() && twice.ok() && *twice == *decoded);
  });
}

TEST(WireProperties, RecordsRoundTripHoweverTheStreamIsCut) {
  expect_always([] {
    const std::vector<Record> records = any_records();
    const StreamReader reader(stream_of(records));
    PLUMB_HOLDS(reader.framed && reader.records == records);
  });
}

TEST(WireProperties, ATruncatedRecordIsNeverHandedOver) {
  expect_always([] {
    std::vector<Record> records = any_records();
    const ByteString stream = stream_of(records);
    const std::size_t missing = 1 + any_below(record_bytes(records.back().header));
    const StreamReader reader(ConstBytes(stream).first(stream.size() - missing));
    records.pop_back();
    PLUMB_HOLDS(reader.framed && reader.records == records);
  });
}

TEST(WireProperties, ACorruptStreamIsRefusedOrIsRecords) {
  expect_always([] {
    ByteString stream = stream_of(any_records());
    // The first bytes of a header are those that steer the framing.
    corrupt(Bytes(stream).first(any_below(2) == 0 ? 8 : stream.size()));
    const StreamReader reader(stream);
    for (const Record& record : reader.records) {
      PLUMB_HOLDS(is_framable(record.header) &&
                  record.payload.size() == record.header.payload_bytes);
    }
    PLUMB_HOLDS(stream_of(reader.records).size() <= stream.size());
  });
}

TEST(WireProperties, ARunRoundTripsAtEveryOffset) {
  expect_always([] {
    const WireRun run{static_cast<std::int64_t>(any_word()), static_cast<std::int64_t>(any_word()),
                      static_cast<std::uint32_t>(any_word()),
                      static_cast<std::uint32_t>(any_word())};
    for (std::size_t offset = 0; offset < kOffsets; ++offset) {
      Shifted bytes(ByteString(kWireRunBytes), offset);
      encode_run(run, bytes.view().data());
      PLUMB_HOLDS(decode_run(bytes.view().data()) == run);
    }
  });
}

}  // namespace
}  // namespace plumb::core
