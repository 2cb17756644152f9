// A whole window, on a team of one.

#include <gmock/gmock.h>

#include "window/window.hpp"

namespace plumb::core {
namespace {

using Call = Synchronization::Call;

struct Seen {
  std::vector<Call> calls;
  std::vector<Code> operations;
  std::vector<Violation> violations;
} seen;

class Recorder final : public Observer {
 public:
  void saw(const ObservedOperation& /*call*/, const Status& outcome) override {
    seen.operations.push_back(outcome.code());
  }
  void saw(const Synchronization& call, const Status& /*outcome*/) override {
    seen.calls.push_back(call.call);
  }
  void saw(Violation violation) override { seen.violations.push_back(violation); }
};

std::unique_ptr<Observer> make_recorder(const Team& /*team*/) {
  return std::make_unique<Recorder>();
}

class ObserverTest : public testing::Test {
 protected:
  void make_window(ObserverFactory observers, Violations tolerated = {}) {
    seen = {};
    runtime_ = std::make_unique<Runtime>(observers);
    const auto alone = exchange_over(0, 1, [](ConstBytes mine, Bytes all) {
      std::copy(mine.begin(), mine.end(), all.begin());
      return Status();
    });
    window_ = std::move(
        *Window::create(*runtime_, *runtime_->join(*alone), {.bytes = 64, .tolerated = tolerated}));
  }
  Status put_at(std::int64_t displacement) {
    const Shape one{&Layout::of(Element::int64), 1};
    return window_->issue(
        {.displacement = displacement, .target = one, .source = &cell_, .source_shape = one});
  }
  bool takes_a_hot_path() {
    return window_->try_put(0, 0, &cell_, sizeof cell_) || window_->try_flush_all() ||
           window_->try_update_cell(0, 0, &cell_, nullptr, &cell_);
  }

  std::int64_t cell_ = 1;
  std::unique_ptr<Runtime> runtime_;
  std::unique_ptr<Window> window_;
};

TEST_F(ObserverTest, SeesEveryCallAndSwitchesTheHotPathsOff) {
  make_window(make_recorder);
  Window& window = *window_;
  const std::array self{0};
  ASSERT_TRUE(window.lock(LockKind::shared, 0, {}).ok() && put_at(0).ok() && !put_at(60).ok() &&
              window.flush(0).ok() && window.flush_all().ok());
  EXPECT_FALSE(takes_a_hot_path());
  ASSERT_TRUE(window.flush_local(0).ok() && window.flush_local_all().ok() && window.sync().ok() &&
              window.unlock(0).ok() && window.lock_all({}).ok() && window.unlock_all().ok() &&
              window.post(self, {}).ok() && window.start(self, {}).ok() && window.complete().ok() &&
              window.wait_exposure().ok() && window.fence({}).ok() && window.close().ok());
  EXPECT_THAT(seen.operations, testing::ElementsAre(Code::ok, Code::range));
  using enum Synchronization::Call;
  EXPECT_THAT(seen.calls, testing::ElementsAre(lock, flush, flush_all, flush_local, flush_local_all,
                                               sync, unlock, lock_all, unlock_all, post, start,
                                               complete, wait, fence, free));
}

TEST_F(ObserverTest, SeesOnlyTheViolationsThatAreCarriedOut) {
  make_window(make_recorder,
              Violations().set(static_cast<std::size_t>(Violation::operation_without_epoch)));
  EXPECT_TRUE(put_at(0).ok());
  EXPECT_EQ(window_->flush(0).code(), Code::sync);
  ASSERT_TRUE(window_->lock_all({}).ok() && put_at(0).ok());
  EXPECT_THAT(seen.violations, testing::ElementsAre(Violation::operation_without_epoch));
}

TEST_F(ObserverTest, WithoutOneTheHotPathsAreOn) {
  make_window(nullptr);
  ASSERT_TRUE(window_->lock_all({}).ok() && put_at(0).ok());
  EXPECT_TRUE(takes_a_hot_path());
}

}  // namespace
}  // namespace plumb::core
