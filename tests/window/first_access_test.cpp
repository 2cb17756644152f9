// What an origin keeps of a target, and when it learns it.

#include "two_ranks.hpp"

namespace plumb::core {
namespace {

// A thousand other origins, each of which sends a ping.
class Crowd final : public Transport {
 public:
  Abilities abilities() const override { return {.message = true}; }
  Result<ByteString> address(Scope /*scope*/) override { return ByteString(); }
  Status probe(const Contact& /*peer*/) override { return {}; }
  bool poll(Receiver& receiver) override {
    while (origins_ < 1000) receiver.receive(ProcessId{++origins_}, ByteString(kHeaderBytes));
    return false;
  }

 private:
  std::uint64_t origins_ = 0;
};

class FirstAccessTest : public TwoRanks {
 protected:
  Status meet() {
    EngineLock lock = here_.engine.lock();
    return routes_.meet(kTarget, lock);
  }
};

TEST_F(FirstAccessTest, AsksATargetThatDiffersForItsExtent) {
  target_.served.unit = 24;
  EXPECT_EQ(targets_.find(kTarget), nullptr);
  ASSERT_TRUE(meet().ok());
  const Target& target = targets_[kTarget];
  EXPECT_TRUE(target.is_met());
  EXPECT_EQ(target.extent.address, address_of(memory_.data()));
  EXPECT_EQ(target.extent.bytes, kWindowBytes);
  EXPECT_EQ(target.extent.unit, 24U);
}

TEST_F(FirstAccessTest, SendsNothingIfAllRanksAreAlike) {
  targets_.set_common({.bytes = 64, .unit = 8, .address = 4});
  ASSERT_TRUE(meet().ok());
  EXPECT_EQ(team_.peer(kTarget).bytes_drained, 0U);
  EXPECT_EQ(targets_[kTarget].extent.bytes, 64U);
  EXPECT_EQ(targets_[kTarget].extent.address, 4U);
}

TEST_F(FirstAccessTest, AFailureLeavesTheTargetUnmet) {
  there_.responder.remove(kContext);
  EXPECT_EQ(meet().code(), Code::sync);
  lose_target();
  EXPECT_EQ(meet().code(), Code::peer_failed);
  EXPECT_FALSE(targets_[kTarget].is_met());
}

TEST_F(FirstAccessTest, ATargetOfManyOriginsLetsEachAskForLess) {
  // The answers that the target holds once it has served all that the origin dares to ask.
  const auto answers_held = [this] {
    ByteString result(kWindowBytes);
    target_is_held_ = true;
    EXPECT_TRUE(carry(Verb::get, 0, result).ok());
    here_.progress.poll(here_.engine.lock());
    there_.engine.poll();
    const std::size_t held = answers_.size();
    target_is_held_ = false;
    EXPECT_TRUE(flush().ok());
    return held;
  };
  EXPECT_LE(answers_held(), 2 * kLeastAllowance);
  EXPECT_GE(answers_held(), kMostAllowance);

  there_.engine.install(TransportId::ofi, std::make_unique<Crowd>());
  answers_held();
  EXPECT_LE(answers_held(), 2 * kLeastAllowance);
}

TEST(TargetTable, FindsMembersWhoseRanksDoNotAdjoin) {
  const NodeBlock block = block_of({1, 1025, 2049}, 100'000);
  TargetTable targets(100'000, 1025, block,
                      std::make_shared<PeerWordTable>(block, block.control(1)));
  EXPECT_EQ(targets[2049].control, &block.control(2));
  EXPECT_EQ(targets[1].words, block.control(1).peer_words());
  for (const int rank : {-1, 0, 2, 1024, 100'000}) EXPECT_EQ(targets.find(rank), nullptr) << rank;
}

}  // namespace
}  // namespace plumb::core
