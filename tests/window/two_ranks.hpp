#pragma once

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <functional>

#include "lone_target.hpp"
#include "window/dispatcher.hpp"
#include "window/origin/completion.hpp"
#include "window/origin/routes.hpp"
#include "window/sync/epochs.hpp"
#include "window/target/local_target.hpp"

namespace plumb::core {

// Carries one direction of a stream within this process.
class MemoryTransport final : public Transport {
 public:
  MemoryTransport(ProcessId other, ByteString& out, ByteString& in, std::function<void()> on_poll)
      : other_(other), out_(out), in_(in), on_poll_(std::move(on_poll)) {}

  Abilities abilities() const override { return {.message = true}; }
  Result<ByteString> address(Scope /*scope*/) override { return ByteString(); }
  Status probe(const Contact& /*peer*/) override { return {}; }
  Result<std::unique_ptr<Stream>> connect(const Contact& /*peer*/) override {
    return std::make_unique<Appender>(out_);
  }
  bool poll(Receiver& receiver) override {
    on_poll_();
    if (in_.empty()) return false;
    receiver.receive(other_, std::exchange(in_, {}));
    return true;
  }
  Sleep prepare_to_sleep() override { return {.limit = std::chrono::milliseconds(1)}; }

 private:
  struct Appender final : Stream {
    explicit Appender(ByteString& to) : bytes(to) {}
    Result<std::size_t> write(std::span<const ConstBytes> pieces) override {
      bytes.insert(bytes.end(), pieces.front().begin(), pieces.front().end());
      return pieces.front().size();
    }
    ByteString& bytes;
  };

  ProcessId other_;
  ByteString& out_;
  ByteString& in_;
  std::function<void()> on_poll_;
};

// One process's engine and window protocol, with no agent.
struct PlayedProcess {
  Engine engine;
  Responder responder{engine};
  Sessions sessions{engine};
  KeyDirectory keys{engine};
  Dispatcher dispatcher{engine, responder, sessions, keys};
  Progress progress{engine, nullptr};
};

// The origin's parts of a window, with no job: rank 1 reaches rank 0 by messages only. The target
// is a real responder, which runs whenever the origin polls, unless the test holds it.
class TwoRanks : public testing::Test {
 protected:
  static constexpr int kTarget = 0;
  static constexpr int kOrigin = 1;
  static constexpr std::uint64_t kContext = 5;
  static constexpr std::uint64_t kWindowBytes = 2 * kMiB;

  explicit TwoRanks(bool dynamic = false)
      : target_(roster_of(there_.engine, processes()), kContext,
                dynamic ? Bytes() : Bytes(memory_)) {
    here_.engine.install(TransportId::tcp, std::make_unique<MemoryTransport>(
                                               there_.engine.id(), requests_, answers_, [this] {
                                                 if (!target_is_held_) there_.engine.poll();
                                               }));
    there_.engine.install(TransportId::tcp, std::make_unique<MemoryTransport>(
                                                here_.engine.id(), answers_, requests_, [] {}));
    EXPECT_TRUE(here_.progress.prepare(here_.engine.lock()).ok());
    there_.responder.add(target_.served);
  }

  std::vector<ProcessId> processes() const { return {there_.engine.id(), here_.engine.id()}; }

  static Access access_of(Verb verb, std::uint64_t offset, Bytes buffer) {
    Access access{.verb = verb,
                  .bytes = buffer.size(),
                  .target = End::of_bytes(nullptr, buffer.size()),
                  .offset = static_cast<std::int64_t>(offset)};
    (verb == Verb::put ? access.source : access.result) =
        End::of_bytes(buffer.data(), buffer.size());
    return access;
  }
  Status carry(Verb verb, std::uint64_t offset, Bytes buffer) {
    EngineLock lock = here_.engine.lock();
    Access access = access_of(verb, offset, buffer);
    Route& route = routes_.to(kTarget);
    Status status = route.carry(access, lock);
    completion_.started(route);
    return status;
  }
  Status flush() {
    EngineLock lock = here_.engine.lock();
    return completion_.finish_all(Depth::remote, lock);
  }
  void lose_target() {
    const EngineLock lock = here_.engine.lock();
    here_.engine.give_up_on(team_.peer(kTarget), fail(Code::peer_failed, "the test says so"));
  }

  ByteString memory_ = ByteString(kWindowBytes);
  ByteString requests_;
  ByteString answers_;
  std::atomic<bool> target_is_held_ = false;
  PlayedProcess there_;
  PlayedProcess here_;
  LoneTarget target_;

  Team team_{here_.progress, roster_of(here_.engine, processes()), kContext};
  NodeBlock block_ = block_of({kOrigin}, 2);
  std::shared_ptr<PeerWordTable> words_ =
      std::make_shared<PeerWordTable>(block_, block_.control(0));
  TargetTable targets_{2, kOrigin, block_, words_};
  LocalTarget local_{here_.progress,
                     here_.responder,
                     {.context = kContext,
                      .rank = kOrigin,
                      .members = &team_.roster(),
                      .memory = {},
                      .block = &block_,
                      .control = &block_.control(0),
                      .words = words_,
                      .process_stripes = {}}};
  Leniency leniency_{{}, nullptr};
  Epochs epochs_{leniency_};
  Completion completion_{team_};
  Routes routes_{team_, block_, targets_, here_.sessions,
                 target_.served.dynamic ? &here_.keys : nullptr};
};

}  // namespace plumb::core
