#include "window/origin/copy_batches.hpp"

#include <gtest/gtest.h>

#include <deque>

namespace plumb::core {
namespace {

// A fabric whose copies complete in order, when the test says so.
class CopyBatchesTest : public testing::Test {
 protected:
  struct PlayedMemory final : RemoteMemory {
    explicit PlayedMemory(CopyBatchesTest& owner) : fabric(owner) {}
    Result<std::size_t> start(Direction /*direction*/, std::span<const CopyPiece> pieces) override {
      ++pending;
      fabric.in_flight_.push_back(this);
      return pieces.size();
    }
    Result<bool> settle() override {
      if (pending == 0) PLUMB_TRY(fabric.failure_);
      return pending == 0;
    }
    CopyBatchesTest& fabric;
    int pending = 0;
  };

  Status start() { return start(window_); }
  Status start(const CopyBatches::DestinationPtr& to) {
    std::byte source{};
    const CopyPiece piece{.local = &source, .bytes = 1};
    return batches_.start(to, Direction::put, {&piece, 1}).status();
  }
  void complete_oldest() {
    --in_flight_.front()->pending;
    in_flight_.pop_front();
  }

  std::deque<PlayedMemory*> in_flight_;
  Status failure_;
  int opened_ = 0;
  CopyBatches::DestinationPtr window_ = std::make_shared<CopyBatches::Destination>(ConstBytes());
  CopyBatches batches_{[this](ConstBytes /*key*/) -> Result<std::unique_ptr<RemoteMemory>> {
    ++opened_;
    return std::make_unique<PlayedMemory>(*this);
  }};
};

TEST_F(CopyBatchesTest, ABatchSettlesWhileLaterCopiesKeepComing) {
  ASSERT_TRUE(start().ok());
  for (int round = 0; round < 10; ++round) {
    const std::uint32_t batch = batches_.newest();
    EXPECT_FALSE(*batches_.has_settled(batch));
    ASSERT_TRUE(start().ok());
    complete_oldest();
    EXPECT_TRUE(*batches_.has_settled(batch));
    EXPECT_NE(batches_.newest(), 0U);
  }
  EXPECT_EQ(opened_, 2);
}

TEST_F(CopyBatchesTest, ALaterBatchCoversTheSealedOne) {
  ASSERT_TRUE(start().ok());
  const std::uint32_t first = batches_.newest();
  EXPECT_FALSE(*batches_.has_settled(first));
  ASSERT_TRUE(start().ok());
  const std::uint32_t second = batches_.newest();
  --in_flight_.back()->pending;
  EXPECT_FALSE(*batches_.has_settled(second));
  complete_oldest();
  EXPECT_TRUE(*batches_.has_settled(second));
  EXPECT_TRUE(*batches_.has_settled(first));
  EXPECT_EQ(batches_.newest(), 0U);
}

TEST_F(CopyBatchesTest, OneThreadNeedsOneRemoteMemory) {
  for (int round = 0; round < 10; ++round) {
    ASSERT_TRUE(start().ok());
    complete_oldest();
    EXPECT_TRUE(*batches_.has_settled(batches_.newest()));
  }
  EXPECT_EQ(opened_, 1);
}

TEST_F(CopyBatchesTest, ABatchSharesEachRegistrationUntilItsCopiesThereAreComplete) {
  const auto other = std::make_shared<CopyBatches::Destination>(ConstBytes());
  ASSERT_TRUE(start(other).ok());
  ASSERT_TRUE(start().ok());
  const std::uint32_t batch = batches_.newest();
  EXPECT_FALSE(*batches_.has_settled(batch));
  EXPECT_EQ(other.use_count(), 2);
  complete_oldest();
  EXPECT_FALSE(*batches_.has_settled(batch));
  EXPECT_EQ(other.use_count(), 1);
  complete_oldest();
  EXPECT_TRUE(*batches_.has_settled(batch));
}

TEST_F(CopyBatchesTest, AFailureStays) {
  ASSERT_TRUE(start().ok());
  failure_ = fail(Code::system, "the cable is cut");
  EXPECT_FALSE(batches_.has_drained());
  complete_oldest();
  EXPECT_TRUE(batches_.has_drained());
  failure_ = {};
  EXPECT_EQ(batches_.has_settled(batches_.newest()).status().code(), Code::system);
  EXPECT_EQ(start().code(), Code::system);
}

TEST_F(CopyBatchesTest, HoldsOnlySoManyShortSources) {
  std::byte source{};
  const CopyPiece piece{.local = &source, .bytes = 1};
  const auto starts = [&] { return *batches_.start(window_, Direction::put, {&piece, 1}) == 1; };
  while (starts()) ASSERT_LT(in_flight_.size(), 10'000U);
  while (!in_flight_.empty()) complete_oldest();
  EXPECT_TRUE(starts());
}

}  // namespace
}  // namespace plumb::core
