// The target's side of a long copy that it is asked to help with.

#include "responder_fixture.hpp"
#include "window/shared/copy_offer.hpp"

namespace plumb::core {
namespace {

// This process is its own origin, over real cross-memory attach.
class HelpTest : public ResponderTest {
 protected:
  static constexpr std::uint64_t kToken = 5;
  static constexpr std::uint64_t kBytes = 300'000;

  void SetUp() override {
    const Result<Transport*> cma = engine_.open(TransportId::cma);
    ASSERT_TRUE(cma.ok());
    peer_.address.entries.push_back({TransportId::cma, *(*cma)->address(Scope::node)});
    peer_.copier = TransportId::cma;
    window_.memory.base = large_.data();
    window_.bytes = large_.size();
  }

  // Returns whether the target says that it made the copy.
  bool helps(Direction direction, const void* buffer, std::uint64_t offset = 0,
             Code expected = Code::ok) {
    EXPECT_EQ(outcome_of({.kind = MessageKind::help, .offset = offset, .argument = kBytes},
                         CopyOffer{direction, address_of(buffer), kToken}.encode()),
              expected);
    return reply_argument_ != 0;
  }
  bool is_untouched() const { return large_ == ByteString(large_.size()); }

  ByteString large_ = ByteString(kBytes + 4096);
  ByteString buffer_ = ByteString(kBytes, std::byte{1});
};

TEST_F(HelpTest, CopiesEitherWay) {
  constexpr std::uint64_t kOffset = 1003;
  for (std::size_t i = 0; i < kBytes; ++i) buffer_[i] = static_cast<std::byte>(1 + i % 251);
  const ByteString sent = buffer_;
  ByteString expected(large_.size());
  std::copy(sent.begin(), sent.end(), &expected[kOffset]);
  ASSERT_TRUE(control_.offer.make(kToken));
  EXPECT_TRUE(helps(Direction::put, buffer_.data(), kOffset));
  EXPECT_TRUE(large_ == expected);

  std::fill(buffer_.begin(), buffer_.end(), std::byte{0});
  ASSERT_TRUE(control_.offer.make(kToken));
  EXPECT_TRUE(helps(Direction::get, buffer_.data(), kOffset));
  EXPECT_TRUE(buffer_ == sent);
}

TEST_F(HelpTest, LeavesAloneAnOfferThatWasTakenBack) {
  ASSERT_TRUE(control_.offer.make(kToken));
  EXPECT_FALSE(control_.offer.make(kToken + 1));
  ASSERT_TRUE(control_.offer.claim(kToken));
  ASSERT_TRUE(control_.offer.make(kToken + 1));
  EXPECT_FALSE(helps(Direction::put, buffer_.data()));
  EXPECT_FALSE(helps(Direction::put, buffer_.data(), large_.size()));
  EXPECT_TRUE(is_untouched());
  EXPECT_TRUE(control_.offer.claim(kToken + 1));
}

TEST_F(HelpTest, RefusesABadRangeAndLeavesAFailedCopyToTheOrigin) {
  ASSERT_TRUE(control_.offer.make(kToken));
  EXPECT_FALSE(helps(Direction::put, buffer_.data(), 4097, Code::range));
  ASSERT_TRUE(control_.offer.make(kToken));
  EXPECT_FALSE(helps(Direction::put, nullptr));
  EXPECT_EQ(outcome({.kind = MessageKind::help, .argument = kBytes}, 3), Code::protocol);
  peer_.copier.reset();
  ASSERT_TRUE(control_.offer.make(kToken));
  EXPECT_FALSE(helps(Direction::put, buffer_.data()));
  EXPECT_TRUE(is_untouched());
}

}  // namespace
}  // namespace plumb::core
