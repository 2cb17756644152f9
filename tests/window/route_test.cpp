// A messaged route, its session and their completion.

#include "two_ranks.hpp"

namespace plumb::core {
namespace {

using RouteTest = TwoRanks;

TEST_F(RouteTest, IsBusyFromAPutUntilItsFlush) {
  for (const std::size_t bytes : {std::size_t{8}, std::size_t{kWindowBytes}}) {
    ByteString data(bytes, static_cast<std::byte>(bytes % 251));
    ASSERT_TRUE(carry(Verb::put, 0, data).ok());
    EXPECT_FALSE(completion_.is_idle());
    ASSERT_TRUE(flush().ok());
    EXPECT_TRUE(completion_.is_idle());
    EXPECT_TRUE(std::equal(data.begin(), data.end(), memory_.begin()));
  }
}

TEST_F(RouteTest, ReportsARefusalOnce) {
  ByteString data(8);
  ASSERT_TRUE(carry(Verb::put, kWindowBytes, data).ok());
  EXPECT_EQ(flush().code(), Code::range);
  EXPECT_TRUE(completion_.is_idle());
  ASSERT_TRUE(carry(Verb::put, 0, data).ok());
  EXPECT_TRUE(flush().ok());
}

TEST_F(RouteTest, ATicketIsRedeemedByItsAnswer) {
  memory_[3] = std::byte{7};
  ByteString result(1);
  target_is_held_ = true;
  ASSERT_TRUE(carry(Verb::get, 3, result).ok());
  EngineLock lock = here_.engine.lock();
  Route* const route = routes_.find(kTarget);
  const Ticket ticket = Completion::ticket_for(*route, true);
  ASSERT_TRUE(ticket.pending());
  EXPECT_FALSE(*completion_.test(route, ticket, lock));
  target_is_held_ = false;
  ASSERT_TRUE(completion_.wait(route, ticket, lock).ok());
  EXPECT_EQ(result[0], std::byte{7});
  EXPECT_EQ(completion_.wait(route, {kTarget, 0, ticket.number + 400}, lock).code(),
            Code::argument);
  EXPECT_EQ(completion_.wait(nullptr, ticket, lock).code(), Code::argument);
}

// The gets are short, in flight in bulk, and queued; the put waits behind them.
TEST_F(RouteTest, TouchesNoBufferOnceAbandoned) {
  std::fill(memory_.begin(), memory_.end(), std::byte{1});
  ByteString results(8 + kWindowBytes);
  ByteString source(100 * kKiB, std::byte{2});
  target_is_held_ = true;
  ASSERT_TRUE(carry(Verb::get, 0, Bytes(results).first(8)).ok());
  ASSERT_TRUE(carry(Verb::get, 0, Bytes(results).subspan(8)).ok());
  ASSERT_TRUE(carry(Verb::put, 0, source).ok());
  {
    EngineLock lock = here_.engine.lock();
    completion_.abandon(fail(Code::peer_failed, "a third rank is lost"), lock);
    target_is_held_ = false;
    for (int polls = 0; polls < 20; ++polls) here_.progress.poll(lock);
    EXPECT_FALSE(here_.sessions.with(team_.peer(kTarget)).awaits_answer());
  }
  EXPECT_TRUE(results == ByteString(results.size()));
  EXPECT_EQ(memory_[0], std::byte{1});
  EXPECT_EQ(flush().code(), Code::peer_failed);
  EXPECT_EQ(carry(Verb::put, 0, source).code(), Code::peer_failed);
}

TEST_F(RouteTest, AnOperationOnALostRankKeepsFlushesOffTheHotPath) {
  lose_target();
  ByteString data(8);
  EXPECT_EQ(carry(Verb::put, 0, data).code(), Code::peer_failed);
  EXPECT_FALSE(completion_.is_idle());
}

TEST_F(RouteTest, APinKeepsTheCompletionBusy) {
  completion_.pin();
  EXPECT_TRUE(flush().ok());
  EXPECT_FALSE(completion_.is_idle());
  completion_.unpin();
  EXPECT_TRUE(completion_.is_idle());
}

TEST_F(RouteTest, SendsShortDataAndItsSignalAsOneRecordAtOnce) {
  ByteString data(2);
  Access access = access_of(Verb::put, 0, data);
  access.signal = {.counter = 3, .amount = 0x0102};
  EngineLock lock = here_.engine.lock();
  ASSERT_TRUE(routes_.to(kTarget).carry(access, lock).ok());
  ASSERT_EQ(requests_.size(), kHeaderBytes + 32);
  EXPECT_EQ(decode_header(requests_.data()).flags, 16);
  ByteString payload(18);
  payload[2] = std::byte{3};
  payload[10] = std::byte{2};
  payload[11] = std::byte{1};
  EXPECT_TRUE(std::equal(payload.begin(), payload.end(), &requests_[kHeaderBytes]));
  there_.engine.poll();
  EXPECT_EQ(target_.signal_count(3), 0x0102);
}

TEST_F(RouteTest, JoinsPutsThatAdjoinAndHaveOneLength) {
  ByteString data(64);
  for (std::size_t i = 0; i < data.size(); ++i) data[i] = static_cast<std::byte>(i + 1);
  ByteString long_put(1024);  // Leaves the outbox a buffer with room.
  ASSERT_TRUE(carry(Verb::put, 1000, long_put).ok() && flush().ok());
  const std::uint64_t before = Counters::total(Event::messages);
  EngineLock lock = here_.engine.lock();
  Route& route = routes_.to(kTarget);
  const auto put = [&](std::uint64_t offset, std::size_t bytes) {
    ShortRecord record =
        ShortRecord::of(access_of(Verb::put, offset, Bytes(data).subspan(offset, bytes)), kContext);
    record.may_join = true;
    EXPECT_TRUE(route.try_send(record, lock));
  };
  for (std::uint64_t offset = 0; offset < 35; offset += 7) put(offset, 7);
  put(35, 8);  // Another length.
  put(56, 8);  // After a gap.
  EXPECT_EQ(Counters::total(Event::messages) - before, 3U);
  completion_.started(route);
  lock.unlock();
  ASSERT_TRUE(flush().ok());
  std::fill_n(&data[43], 13, std::byte{0});
  EXPECT_TRUE(std::equal(data.begin(), data.end(), memory_.begin()));
}

}  // namespace
}  // namespace plumb::core
