#include "window/origin/region_keys.hpp"

#include <cstring>
#include <deque>

#include "two_ranks.hpp"

namespace plumb::core {
namespace {

// A card that both processes share. Its puts land when a test lets them, and it checks each key.
struct PlayedCard {
  struct Put {
    std::uint64_t key;
    CopyPiece piece;
    int* pending;
  };

  void land_all() {
    for (const Put& put : std::exchange(in_flight, {})) {
      const auto region = registered.find(put.key);
      ASSERT_NE(region, registered.end()) << "a stale key";
      ASSERT_TRUE(region->second.holds(put.piece.remote, put.piece.bytes));
      std::memcpy(pointer_to(put.piece.remote), put.piece.local, put.piece.bytes);
      --*put.pending;
      ++landed;
    }
  }

  std::map<std::uint64_t, Region> registered;
  std::deque<Put> in_flight;
  std::uint64_t registrations = 0;
  int landed = 0;
  bool is_held = false;
  bool refuses = false;
};

class CardTransport final : public Transport {
 public:
  explicit CardTransport(PlayedCard& card) : card_(card) {}

  Abilities abilities() const override { return {.copy = true, .needs_registration = true}; }
  Result<ByteString> address(Scope /*scope*/) override { return ByteString(); }
  Status probe(const Contact& /*peer*/) override { return {}; }
  Result<std::unique_ptr<Registration>> register_memory(Bytes memory) override {
    const std::uint64_t key = ++card_.registrations;
    if (card_.refuses) return fail(Code::no_memory, "the test says so");
    card_.registered[key] = {address_of(memory.data()), memory.size()};
    return std::make_unique<Registered>(card_, key);
  }
  Result<std::unique_ptr<RemoteMemory>> open_remote(const Contact& /*peer*/,
                                                    ConstBytes key) override {
    return std::make_unique<Remote>(card_, WireReader(key).get<std::uint64_t>());
  }

 private:
  struct Registered final : Registration {
    Registered(PlayedCard& with, std::uint64_t as) : card(with), number(as) {}
    ~Registered() override { card.registered.erase(number); }
    ByteString key() const override { return WireWriter().put(number).take(); }
    PlayedCard& card;
    std::uint64_t number;
  };
  struct Remote final : RemoteMemory {
    Remote(PlayedCard& with, std::uint64_t as) : card(with), key(as) {}
    Result<std::size_t> start(Direction /*direction*/, std::span<const CopyPiece> pieces) override {
      for (const CopyPiece& piece : pieces) card.in_flight.push_back({key, piece, &pending});
      pending += static_cast<int>(pieces.size());
      return pieces.size();
    }
    Result<bool> settle() override {
      if (!card.is_held) card.land_all();
      return pending == 0;
    }
    PlayedCard& card;
    std::uint64_t key;
    int pending = 0;
  };

  PlayedCard& card_;
};

// The card is a base, since it must outlive the registrations in TwoRanks.
class RegionKeysTest : protected PlayedCard, public TwoRanks {
 protected:
  static constexpr std::uint64_t kRegionBytes = 64;

  RegionKeysTest() : TwoRanks(true) {
    for (PlayedProcess* process : {&here_, &there_}) {
      process->engine.install(TransportId::ofi,
                              std::make_unique<CardTransport>(static_cast<PlayedCard&>(*this)));
    }
    team_.peer(kTarget).copier = TransportId::ofi;
    there_.engine.peer(here_.engine.id()).copier = TransportId::ofi;
  }

  std::uint64_t at(std::uint64_t byte) const { return address_of(&memory_[byte]); }
  void attach(std::uint64_t byte) {
    ASSERT_TRUE(target_.served.regions.attach(at(byte), kRegionBytes).ok());
  }
  // Returns the number of the region's key.
  std::uint64_t begin_detach(std::uint64_t byte) {
    EXPECT_TRUE(target_.served.regions.detach(at(byte)).ok());
    const std::vector<std::uint64_t> numbers = target_.served.registered.revoke(
        {there_.engine, *target_.served.members, kContext}, {at(byte), kRegionBytes});
    EXPECT_EQ(numbers.size(), 1U);
    return numbers.at(0);
  }
  bool try_end_detach(std::uint64_t number) {
    for (int turn = 0; turn < 3; ++turn) here_.progress.poll(here_.engine.lock());
    return !target_.served.registered.retire(number);
  }
  Status put(std::uint64_t byte) { return carry(Verb::put, at(byte), ones_); }
  Status put_and_flush(std::uint64_t byte) {
    PLUMB_TRY(put(byte));
    return flush();
  }

  ByteString ones_ = ByteString(8, std::byte{1});
};

TEST_F(RegionKeysTest, RegistersAtTheFirstUseAndThenNeedsNoTarget) {
  attach(0);
  attach(kRegionBytes);
  EXPECT_EQ(registrations, 0U);
  ASSERT_TRUE(put(0).ok());
  ASSERT_TRUE(put_and_flush(8).ok());
  target_is_held_ = true;
  ASSERT_TRUE(put_and_flush(kRegionBytes - 8).ok());
  EXPECT_EQ(registrations, 1U);
  EXPECT_EQ(landed, 1);
  EXPECT_EQ(std::count(memory_.begin(), memory_.end(), std::byte{1}), 24);
}

TEST_F(RegionKeysTest, TheCardNeverSeesAnAccessPastTheRegion) {
  attach(0);
  ASSERT_TRUE(put_and_flush(0).ok());
  EXPECT_EQ(put_and_flush(kRegionBytes - 7).code(), Code::range);
  EXPECT_EQ(landed, 0);
  EXPECT_EQ(memory_[kRegionBytes - 1], std::byte{0});
}

TEST_F(RegionKeysTest, ADetachWaitsForCopiesThatNobodyFlushes) {
  attach(0);
  ASSERT_TRUE(put_and_flush(0).ok());
  is_held = true;
  ASSERT_TRUE(put(8).ok());
  const std::uint64_t number = begin_detach(0);
  EXPECT_FALSE(try_end_detach(number));
  is_held = false;
  EXPECT_TRUE(try_end_detach(number));
  EXPECT_EQ(landed, 1);
  EXPECT_TRUE(registered.empty());
  EXPECT_EQ(put_and_flush(16).code(), Code::range);
  EXPECT_EQ(memory_[16], std::byte{0});
}

TEST_F(RegionKeysTest, AGrantThatCrossesADetachIsReleased) {
  attach(0);
  ASSERT_TRUE(put(0).ok());
  here_.engine.push(team_.peer(kTarget));
  there_.engine.poll();
  EXPECT_TRUE(try_end_detach(begin_detach(0)));
  EXPECT_EQ(put_and_flush(0).code(), Code::range);
  EXPECT_EQ(landed, 0);
}

TEST_F(RegionKeysTest, ARegionAtTheSameAddressHasANewKey) {
  attach(0);
  ASSERT_TRUE(put_and_flush(0).ok());
  const std::uint64_t number = begin_detach(0);
  attach(0);
  ASSERT_TRUE(try_end_detach(number));
  ASSERT_TRUE(put_and_flush(0).ok());
  ASSERT_TRUE(put_and_flush(0).ok());
  EXPECT_EQ(registrations, 2U);
  EXPECT_EQ(landed, 1);
}

TEST_F(RegionKeysTest, MessagesReachWhatCannotBeRegistered) {
  refuses = true;
  attach(0);
  for (std::uint64_t byte = 0; byte < 24; byte += 8) ASSERT_TRUE(put_and_flush(byte).ok());
  EXPECT_EQ(registrations, 1U);
  EXPECT_EQ(std::count(memory_.begin(), memory_.end(), std::byte{1}), 24);
  EXPECT_TRUE(try_end_detach(begin_detach(0)));
}

}  // namespace
}  // namespace plumb::core
