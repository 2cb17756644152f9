#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include "memory/segment.hpp"
#include "tests/transports/station.hpp"

namespace plumb::core {
namespace {

// The child has its own copy of `memory` at the same address.
class Cma : public testing::Test {
 protected:
  std::uint64_t remote_at(std::size_t offset) const { return address_of(memory.data()) + offset; }
  Status copy(Direction direction, std::span<const CopyPiece> pieces) {
    PLUMB_LET(started, opened->start(direction, pieces));
    EXPECT_EQ(started, pieces.size());
    return {};
  }
  ByteString remote_bytes(std::size_t size) {
    ByteString bytes(size);
    EXPECT_TRUE(copy(Direction::get, std::array{CopyPiece{bytes.data(), remote_at(0), size}}).ok());
    return bytes;
  }

  const ByteString memory = pattern(32 * kKiB);
  Station own{TransportId::cma};
  Remote remote{TransportId::cma, [](Station&) {}};
  std::unique_ptr<RemoteMemory> opened =
      must(own.transport().open_remote(remote.card().contact(), {}));
};

TEST_F(Cma, PutsTouchOnlyTheirBytesAtEveryOffset) {
  ASSERT_TRUE(own.transport().probe(remote.card().contact()).ok());
  ByteString expected(memory.begin(), memory.begin() + 128);
  for (unsigned offset = 0; offset < 32; ++offset) {
    for (unsigned size = 1; size <= 33; ++size) {
      ByteString source = pattern(64, offset * 100 + size);
      const CopyPiece piece{&source[31 - offset], remote_at(offset), size};
      ASSERT_TRUE(copy(Direction::put, {&piece, 1}).ok());
      std::copy_n(piece.local, size, &expected[offset]);
      ASSERT_EQ(remote_bytes(expected.size()), expected);
    }
  }
  EXPECT_TRUE(memory == pattern(memory.size()));
}

TEST_F(Cma, MorePiecesThanOneCallTakes) {
  ByteString source = pattern(memory.size(), 7);
  ByteString expected = memory;
  std::vector<CopyPiece> pieces;
  std::size_t offset = 0;
  for (std::size_t i = 0; i < 3000; ++i) {
    pieces.push_back({&source[5 * i], remote_at(offset), 3});
    std::copy_n(&source[5 * i], 3, &expected[offset]);
    offset += i % 3 == 0 ? 7 : 3;  // Some adjoin at the target.
  }
  ASSERT_TRUE(copy(Direction::put, pieces).ok());
  EXPECT_TRUE(remote_bytes(memory.size()) == expected);
}

TEST_F(Cma, AShortCountIsNotTakenForSuccess) {
  const std::size_t page = page_alignment().bytes();
  const Mapping local = must(Mapping::anonymous(2 * page, {}));
  ASSERT_EQ(::mprotect(local.data() + page, page, PROT_READ), 0);
  const CopyPiece piece{local.data() + page - 100, remote_at(0), 200};
  const Status status = copy(Direction::get, {&piece, 1});
  EXPECT_EQ(status.code(), Code::buffer);
  EXPECT_EQ(piece.local[99], memory[99]);
}

TEST_F(Cma, ProbeTellsAStrangerFromThePeer) {
  Card card = remote.card();
  card.id = own.id();
  EXPECT_THAT(own.transport().probe(card.contact()).message(), testing::HasSubstr("not the peer"));
  card = remote.card();
  card.same_node = false;
  EXPECT_EQ(own.transport().probe(card.contact()).code(), Code::unreachable);
  card = remote.card();
  card.entry.pop_back();
  EXPECT_EQ(own.transport().probe(card.contact()).code(), Code::protocol);
}

TEST_F(Cma, ACopyToADeadPeerFails) {
  remote.kill();
  std::byte byte{};
  EXPECT_EQ(copy(Direction::put, std::array{CopyPiece{&byte, remote_at(0), 1}}).code(),
            Code::peer_failed);
}

}  // namespace
}  // namespace plumb::core
