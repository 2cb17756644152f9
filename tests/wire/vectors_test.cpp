// The bytes of docs/wire-format.md. A change here needs a new kWireVersion.

#include <gmock/gmock.h>

#include "tests/wire/bytes.hpp"
#include "transports/shm/inbox.hpp"
#include "transports/tcp/protocol.hpp"
#include "window/shared/copy_offer.hpp"
#include "wire/address.hpp"
#include "wire/message.hpp"
#include "wireup/roll_call.hpp"

namespace plumb::core {
namespace {

using testing::HasSubstr;

constexpr std::string_view kAddressStart =
    "08 07 06 05 04 03 02 01  02000000 6e31  03000000 616e6e  01 02 040400 101071";

ByteString address_with(std::string_view version, std::string_view entries) {
  const ByteString body = hex_bytes(std::string(kAddressStart) + std::string(entries));
  return WireWriter()
      .put_raw(hex_bytes("706c6d62"))
      .put_raw(hex_bytes(version))
      .put_bytes(body)
      .take();
}

EndpointAddress sample_address() {
  return {.process = ProcessId{0x0102030405060708},
          .node = "n1",
          .host_name = "ann",
          .representation = {.big_endian = true, .elements = {{4, 4, 0}, {16, 16, 113}}},
          .entries = {{TransportId::self, {}}, {TransportId::tcp, hex_bytes("aabbcc")}}};
}

tcp::Token token_of(std::uint8_t byte) {
  tcp::Token token;
  token.fill(std::byte{byte});
  return token;
}

TEST(WireVectors, Address) {
  const ByteString bytes = hex_bytes("706c6d62 0200 2b000000" + std::string(kAddressStart) +
                                     "02  00 00000000  03 03000000 aabbcc");
  EXPECT_EQ(encode(sample_address()), bytes);
  for (std::size_t offset = 0; offset < kOffsets; ++offset) {
    const auto decoded = decode_address(Shifted(bytes, offset).view());
    ASSERT_TRUE(decoded.ok()) << decoded.status().message();
    EXPECT_EQ(*decoded, sample_address());
  }
}

TEST(WireVectors, AnEntryOfAnUnknownTransportIsSkipped) {
  const auto decoded =
      decode_address(address_with("0200", "03 00 00000000 c8 01000000 ff 03 03000000 aabbcc"));
  ASSERT_TRUE(decoded.ok());
  EXPECT_EQ(*decoded, sample_address());
}

TEST(WireVectors, AnotherVersionIsRefusedByBothNumbers) {
  EXPECT_THAT(decode_address(address_with("0700", "")).status().message(),
              testing::AllOf(HasSubstr("version 7"), HasSubstr("version 2")));
}

TEST(WireVectors, MalformedAddressesAreRefused) {
  for (const char* entries : {"02 03 00000000 03 00000000", "01 03 ffffffff", "00 00", "ff"}) {
    EXPECT_EQ(decode_address(address_with("0200", entries)).status().code(), Code::protocol);
  }
  EXPECT_EQ(decode_address(hex_bytes("47455420 2f204854 54502f31")).status().code(),
            Code::protocol);
}

TEST(WireVectors, ShmEntry) {
  const shm::HandoverOffer offer{0x21, 0x22, {0x1234, 0x23, {0x24, 0x25}}};
  const ByteString entry = hex_bytes(
      "34120000 05000000 0b0a000000000000  34120000 06000000 0d0c000000000000"
      "2100000000000000 2200000000000000 2300000000000000 2400000000000000 2500000000000000");
  EXPECT_EQ(shm::encode({{0x1234, 5, 0x0a0b}, {0x1234, 6, 0x0c0d}, offer}), entry);
  EXPECT_EQ(shm::encode(*shm::decode_inbox_keys(entry)), entry);
}

TEST(WireVectors, TcpEntry) {
  const tcp::Listing listing{token_of(0x11),
                             token_of(0x22),
                             0x9c40,
                             {{tcp::IpAddress::parse("10.1.2.3").value(), 0x9c41},
                              {tcp::IpAddress::parse("fd00::1").value(), 0x9c42}}};
  const ByteString bytes = hex_bytes(
      "11111111111111111111111111111111 22222222222222222222222222222222 409c 02"
      "00000000000000000000ffff0a010203 419c  fd000000000000000000000000000001 429c");
  EXPECT_EQ(encode(listing), bytes);
  for (std::size_t offset = 0; offset < kOffsets; ++offset) {
    const auto decoded = tcp::decode_listing(Shifted(bytes, offset).view());
    ASSERT_TRUE(decoded.ok());
    EXPECT_EQ(*decoded, listing);
  }
}

TEST(WireVectors, TcpHello) {
  const tcp::Hello hello{token_of(0x11), ProcessId{0x0102}, ProcessId{0x0304}};
  const ByteString bytes =
      hex_bytes("706c6268 0200 11111111111111111111111111111111 0201000000000000 0403000000000000");
  EXPECT_EQ(bytes.size(), tcp::kHelloBytes);
  EXPECT_EQ(encode(hello), bytes);
  for (std::size_t offset = 0; offset < kOffsets; ++offset) {
    EXPECT_EQ(tcp::decode_hello(Shifted(bytes, offset).view()), hello);
  }
  EXPECT_THAT(tcp::kCommit, testing::ElementsAre(std::byte{0x21}));
}

TEST(WireVectors, MessageHeader) {
  const MessageHeader header{.kind = MessageKind::accumulate,
                             .flags = kAcknowledge | kMayBounce,
                             .element = 9,
                             .op = 2,
                             .payload_bytes = 24,
                             .context = 0x1122334455667788,
                             .offset = 0x100000008,
                             .argument = 24};
  const ByteString bytes =
      hex_bytes("05 05 09 02 18000000 8877665544332211 0800000001000000 1800000000000000");
  EXPECT_EQ(record_bytes(header), 64);
  for (std::size_t offset = 0; offset < kOffsets; ++offset) {
    EXPECT_EQ(decode_header(Shifted(bytes, offset).view().data()), header);
    Shifted encoded(ByteString(kHeaderBytes), offset);
    encode_header(header, encoded.view().data());
    EXPECT_THAT(bytes, testing::ElementsAreArray(encoded.view()));
  }
}

TEST(WireVectors, KindsAndFlags) {
  using enum MessageKind;
  const std::array kinds{ping,       failure_notice, collective,       put,         get,
                         accumulate, get_accumulate, compare_and_swap, sync,        lock,
                         unlock,     post,           complete,         find_region, help,
                         reply,      fault,          watch_holders,    want_key,    grant_key,
                         revoke_key, release_key,    lock_granted,     describe};
  for (std::size_t i = 0; i < kinds.size(); ++i) EXPECT_EQ(static_cast<std::size_t>(kinds[i]), i);
  EXPECT_EQ(kinds.back(), last);
  EXPECT_THAT(
      (std::array{kAcknowledge, kScattered, kMayBounce, kExclusive, kLockFirst, kUnlockAfter}),
      testing::ElementsAre(1, 2, 4, 8, 32, 64));
}

TEST(WireVectors, Greeting) {
  const Greeting greeting{ProcessId{0x0102030405060708}, node_digest("a"), true};
  ByteString bytes = hex_bytes("0807060504030201 706c6d62 0200 8cec01864cdc63af 01");
  EXPECT_EQ(greeting.encode(), bytes);
  EXPECT_EQ(Greeting::decode(bytes)->node, greeting.node);
  bytes[12] = std::byte{1};
  EXPECT_THAT(Greeting::decode(bytes).status().message(), testing::HasSubstr("version 1 "));
}

TEST(WireVectors, Run) {
  const WireRun run{.offset = 0x0140, .stride = -16, .block = 8, .count = 0x0400};
  const ByteString bytes = hex_bytes("4001000000000000 f0ffffffffffffff 08000000 00040000");
  for (std::size_t offset = 0; offset < kOffsets; ++offset) {
    EXPECT_EQ(decode_run(Shifted(bytes, offset).view().data()), run);
    Shifted encoded(ByteString(kWireRunBytes), offset);
    encode_run(run, encoded.view().data());
    EXPECT_THAT(bytes, testing::ElementsAreArray(encoded.view()));
  }
}

TEST(WireVectors, CopyOffer) {
  const ByteString bytes = hex_bytes("01 0010000000000000 0700000000010000");
  EXPECT_EQ((CopyOffer{Direction::get, 0x1000, 0x10000000007}.encode()), bytes);
  for (std::size_t offset = 0; offset < kOffsets; ++offset) {
    EXPECT_EQ(CopyOffer::decode(Shifted(bytes, offset).view()).value_or(CopyOffer()).encode(),
              bytes);
  }
}

TEST(WireVectors, Status) {
  const ByteString bytes = hex_bytes("0c 02000000 6e6f");
  WireWriter writer;
  put_status(writer, {Code::range, "no"});
  EXPECT_EQ(writer.take(), bytes);
  WireReader reader(bytes);
  const Status status = get_status(reader);
  EXPECT_EQ(status.code(), Code::range);
  EXPECT_EQ(status.message(), "no");
}

TEST(WireVectors, OnlyPutsAndRepliesMayBeBulk) {
  const auto framable = [](MessageKind kind, std::uint8_t flags, std::size_t bytes) {
    return is_framable(
        {.kind = kind, .flags = flags, .payload_bytes = static_cast<std::uint32_t>(bytes)});
  };
  EXPECT_TRUE(framable(MessageKind::accumulate, 0, 32 * kKiB));
  EXPECT_FALSE(framable(MessageKind::accumulate, 0, 32 * kKiB + 1));
  EXPECT_FALSE(framable(MessageKind::put, kScattered, 32 * kKiB + 1));
  for (const MessageKind kind : {MessageKind::put, MessageKind::reply}) {
    EXPECT_TRUE(framable(kind, 0, 512 * kKiB));
    EXPECT_FALSE(framable(kind, 0, 512 * kKiB + 1));
  }
  EXPECT_FALSE(framable(MessageKind{200}, 0, 0));
}

}  // namespace
}  // namespace plumb::core
