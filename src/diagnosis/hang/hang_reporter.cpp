#include "diagnosis/hang/hang_reporter.hpp"

#include <map>
#include <mutex>

#include "base/program_call.hpp"
#include "base/report.hpp"
#include "diagnosis/place.hpp"
#include "diagnosis/window_title.hpp"

namespace plumb::core {
namespace {

struct WatchedWindow {
  int rank = 0;
  PlaceId made_at = kUnknownPlace;
  std::function<Hints()> hints;  // Null while it is being made.
};

// By context. A window that a thread waits on stays, so an entry may be used after it is copied.
struct WatchedWindows {
  std::mutex mutex;
  std::map<std::uint64_t, WatchedWindow> by_context;
};

// Never destroyed: a program may call plumb from its exit handlers.
WatchedWindows& watched_windows() {
  static auto& windows = *new WatchedWindows;
  return windows;
}

struct PendingTest {
  std::uint64_t context = 0;
  int rank = 0;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local PendingTest pending_test;

class HangReporter final : public Observer {
 public:
  explicit HangReporter(const Team& team) : context_(team.context()) { enter(team, nullptr); }
  HangReporter(const HangReporter&) = delete;
  HangReporter& operator=(const HangReporter&) = delete;
  ~HangReporter() override {
    const std::lock_guard lock(watched_windows().mutex);
    watched_windows().by_context.erase(context_);
  }

  Status opened(const ObservedWindow& window) override {
    enter(window.team, window.hints);
    return {};
  }

  using Observer::saw;
  void saw(const Synchronization& call, const Status& /*outcome*/) override {
    if (call.call == Synchronization::Call::request_test && !call.is_done) {
      pending_test = {context_, call.rank};
    }
  }

 private:
  void enter(const Team& team, std::function<Hints()> hints) const {
    WatchedWindow window{team.rank(), current_place(), std::move(hints)};
    const std::lock_guard lock(watched_windows().mutex);
    watched_windows().by_context[context_] = std::move(window);
  }

  std::uint64_t context_;
};

// Empty for a team's own call.
std::string window_phrase(int rank_in_job, std::uint64_t context) {
  std::unique_lock lock(watched_windows().mutex);
  const auto found = watched_windows().by_context.find(context);
  if (found == watched_windows().by_context.end()) return "";
  const WatchedWindow window = found->second;
  lock.unlock();
  std::string phrase = window.hints == nullptr
                           ? ", on a new window"
                           : ", on " + window_title(window.hints().name, text_of(window.made_at));
  if (window.rank != rank_in_job) phrase += fmt::format(" (where it is rank {})", window.rank);
  return phrase;
}

}  // namespace

std::unique_ptr<Observer> make_hang_reporter(const Team& team) {
  return std::make_unique<HangReporter>(team);
}

void report_overdue(int rank, const OverdueWait& wait) {
  report_line(fmt::format("plumb waiting: rank {} has waited {:.1f} s in {} at {}{}, for {}", rank,
                          std::chrono::duration<double>(wait.waited).count(),
                          program_call.name != nullptr ? program_call.name : "plumb",
                          text_of(current_place()), window_phrase(rank, wait.context), wait.goal));
}

OverdueWait overdue_request(Clock::duration waited) {
  return {waited, pending_test.context, fmt::format("rank {} to answer", pending_test.rank)};
}

}  // namespace plumb::core
