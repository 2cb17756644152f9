#pragma once

#include <atomic>
#include <optional>
#include <thread>

#include "base/descriptor.hpp"
#include "base/futex.hpp"
#include "engine/engine.hpp"

namespace plumb::core {

// Decides which thread polls the engine, and how threads sleep when there is nothing to do.
//
// The program's threads poll while they wait. The agent thread covers the rest of the time: it naps
// while they poll, so that messages do not wake it in vain, and otherwise sleeps on the transports'
// descriptors. One thread at a time, the watcher, sleeps on those; the others sleep on `events_`.
class Progress {
 public:
  Progress(Engine& engine, void (*host_progress)()) : engine_(engine), drive_host_(host_progress) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  // Stops the agent, and gives what was sent time to leave.
  ~Progress();

  Engine& engine() const { return engine_; }

  // Makes what sleeping needs, so that no wait can fail for lack of it.
  Status prepare(const EngineLock& lock);

  // Polls on behalf of a thread of the program.
  bool poll(const EngineLock& lock);
  // The same for a host's hook: does nothing if another thread is at it, or if no window needs it
  // and no record has come, such as the offer of a mapped copy.
  bool poll_if_needed() { return (has_clients() || engine_.has_arrivals()) && poll_if_free(); }
  // Also if no window needs it, since a failure notice may have come.
  bool poll_if_free();

  // From now on peers get answers, and outboxes drain, while the program computes.
  Status start_agent(const EngineLock& lock);
  bool has_agent(const EngineLock& /*lock*/) const { return agent_.joinable(); }
  // Counts the windows that send or serve messages.
  void add_clients(int change) { clients_.fetch_add(change, std::memory_order_relaxed); }
  bool has_clients() const { return clients_.load(std::memory_order_relaxed) > 0; }

  // Makes sleepers look again, after a change that did not come from poll().
  void notify(const EngineLock& lock);
  // The same for the watcher, after a change in what it must watch.
  void wake_watcher(const EngineLock& lock);

  // Sleeps until the engine has done something, or `limit` has passed.
  void sleep(EngineLock& lock, Clock::duration limit);
  // The caller is about to sleep on something else, so the agent must take over now.
  void hand_over(const EngineLock& lock);

  bool has_host() const { return drive_host_ != nullptr; }
  // Without the lock.
  void drive_host() const {
    if (has_host()) drive_host_();
  }

  // On this node, rounded up.
  std::size_t ranks_per_processor() const {
    return ranks_per_processor_.load(std::memory_order_relaxed);
  }
  bool crowded() const { return ranks_per_processor() > 1; }
  void note_ranks_on_node(std::size_t ranks);

 private:
  enum class Watcher : std::uint8_t { none, agent, waiter };

  bool poll_quietly(const EngineLock& lock);
  void watch(EngineLock& lock, Watcher who, std::optional<Clock::duration> limit);
  void set_polling(bool polling);
  void run_agent();
  void nap(EngineLock& lock);
  void serve_burst(EngineLock& lock);
  std::uint64_t polls() const { return polls_.load(std::memory_order_relaxed); }

  Engine& engine_;
  void (*const drive_host_)();
  // All relaxed: hints, for which a late value costs only time.
  std::atomic<int> clients_ = 0;
  std::atomic<std::size_t> ranks_per_processor_ = 1;
  std::atomic<bool> agent_serves_ = false;
  std::atomic<std::uint64_t> polls_ = 0;  // By the program's threads. Changes under the lock.

  // The rest is under the engine's lock.
  Descriptor watcher_bell_;
  Watcher watcher_ = Watcher::none;
  FutexWord events_ = 0;
  int sleepers_ = 0;

  std::uint64_t polls_seen_ = 0;  // While polls_ differs, the agent leaves the work to the program.
  Clock::time_point last_poll_;   // Kept only while the agent is the watcher.
  bool polling_ = false;

  std::thread agent_;
  FutexWord agent_bell_ = 0;
  bool stopping_ = false;
};

}  // namespace plumb::core
