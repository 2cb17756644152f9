#include <gtest/gtest.h>

#include "tests/transports/station.hpp"
#include "transports/shm/inbox.hpp"

namespace plumb::core::shm {
namespace {

using Liveness = Transport::Liveness;

class Shm : public testing::Test {
 protected:
  std::size_t write(ConstBytes bytes) { return must(a.stream_to(b.card()).write({&bytes, 1})); }
  MappedInbox inbox_of_b() {
    const InboxKeys keys = must(decode_inbox_keys(b.card().entry));
    return must(MappedInbox::of(must(SharedFile::open(keys.inbox))));
  }

  Station a{TransportId::shm};
  Station b{TransportId::shm};
};

TEST_F(Shm, WritesArriveAlignedAndUncutOnEveryLap) {
  const ByteString source = pattern(kMaxWriteBytes);
  for (std::size_t round = 0; round < 3 * kSlotCount; ++round) {
    const std::size_t size = round % 8 == 0 ? kMaxWriteBytes - round : 1 + round % 200;
    ASSERT_EQ(write(ConstBytes(source).first(size)), size);
    ASSERT_TRUE(b.step());
    ASSERT_EQ(b.deliveries.size(), round + 1);
    ASSERT_TRUE(Alignment::exactly<16>().holds_for(b.deliveries.back().data()));
    ASSERT_TRUE(std::exchange(b.received[a.id()], {}) ==
                ByteString(source.begin(), source.begin() + static_cast<std::ptrdiff_t>(size)));
  }
}

TEST_F(Shm, AFullRingTakesAllOrNothing) {
  const ByteString large = pattern(kMaxWriteBytes);
  const std::size_t fitting = kDataBytes / kMaxWriteBytes;
  for (std::size_t i = 0; i < fitting; ++i) ASSERT_EQ(write(large), large.size());
  EXPECT_EQ(write(large), 0);
  for (std::size_t i = fitting; i < kSlotCount; ++i) ASSERT_EQ(write(pattern(kInlineBytes)), 112);
  EXPECT_EQ(write(pattern(1)), 0);
}

TEST_F(Shm, AProducerThatHasLongBeenIdleStillSeesAFullRing) {
  Station idle(TransportId::shm);
  Stream& stream = idle.stream_to(b.card());
  const ByteString block = pattern(kDataBytes / 8);
  // Twice round the field that counts cells, to where the idle producer last saw it.
  const MappedInbox inbox = inbox_of_b();
  Position far;
  for (std::size_t i = 0; i < (std::size_t{1} << 22) / (block.size() / kCellBytes); ++i) {
    far = far.after(block.size());
  }
  Position head;
  while (head.sequence() + 8 != far.sequence()) head = head.after(block.size());
  inbox->ring.head = head.word();
  inbox->ring.tail = far.word();
  const ConstBytes piece = block;
  EXPECT_EQ(must(stream.write({&piece, 1})), 0);
}

TEST_F(Shm, PositionsWrapWithoutLosingTheirDistance) {
  const Position last(~std::uint64_t{0});
  Position tail = last;
  for (std::size_t i = 0; i < kSlotCount; ++i) tail = tail.after(2 * kCellBytes);
  EXPECT_TRUE(tail.fits_after(last));
  EXPECT_FALSE(tail.after(1).fits_after(last));
}

TEST_F(Shm, AnImpossibleLengthIsReportedAndNotFollowed) {
  ASSERT_TRUE(b.transport().probe(a.card().contact()).ok());
  ASSERT_EQ(write(pattern(100)), 100);
  inbox_of_b()->ring.slots[0].bytes = kMaxWriteBytes + 1;
  EXPECT_TRUE(b.step());
  EXPECT_TRUE(b.received.empty());
  EXPECT_EQ(b.losses[a.id()].code(), Code::protocol);
  EXPECT_FALSE(b.step());
}

TEST_F(Shm, AWriteUnderWayShortensSleepWithoutSpinning) {
  const MappedInbox inbox = inbox_of_b();
  ASSERT_TRUE(Producer(inbox->ring, a.id()).claim(8));
  EXPECT_GT(b.transport().prepare_to_sleep().limit, std::chrono::microseconds(0));
}

TEST_F(Shm, PeersSeeWhetherAProcessPolls) {
  const Stream& stream = a.stream_to(b.card());
  EXPECT_FALSE(stream.peer_is_polling());
  b.transport().set_polling(true);
  EXPECT_TRUE(stream.peer_is_polling());
  b.transport().set_polling(false);
  EXPECT_FALSE(stream.peer_is_polling());
}

TEST_F(Shm, ProbeRefusesAnotherNodeAndAnotherFile) {
  Card card = b.card();
  card.same_node = false;
  EXPECT_EQ(a.transport().probe(card.contact()).code(), Code::unreachable);

  InboxKeys keys = must(decode_inbox_keys(card.entry));
  keys.inbox.fd = must(decode_inbox_keys(a.card().entry)).inbox.fd;
  EXPECT_FALSE(a.transport().probe({card.id, true, encode(keys)}).ok());
}

TEST_F(Shm, TheEndOfAPeerThatWasOnlyProbedIsToldApart) {
  Remote clean(TransportId::shm, [](Station& own) { own.finish(); });
  Remote abrupt(TransportId::shm, [](Station&) {});
  for (Remote* remote : {&clean, &abrupt}) {
    ASSERT_TRUE(a.transport().probe(remote->card().contact()).ok());
    EXPECT_EQ(a.transport().liveness(remote->card().contact()), Liveness::running);
    remote->start();
    ASSERT_EQ(remote->wait(), 0);
    EXPECT_EQ(a.transport().connect(remote->card().contact()).status().code(), Code::peer_failed);
  }
  EXPECT_EQ(a.transport().liveness(clean.card().contact()), Liveness::finished);
  EXPECT_EQ(a.transport().liveness(abrupt.card().contact()), Liveness::died);
}

}  // namespace
}  // namespace plumb::core::shm
