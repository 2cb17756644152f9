#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "diagnosis/profile/window_recording.hpp"

namespace plumb::core {

// A window that is being profiled. But for `recording`, it changes under the ledger's lock.
struct ProfiledWindow {
  WindowRecording recording;
  FrontDoor door = FrontDoor::native;
  bool is_first_rank = false;
  PlaceId made_at = kUnknownPlace;
  std::function<Hints()> hints;
  // Shared with the traced calls, since the program may name the window after them.
  std::shared_ptr<std::string> title = std::make_shared<std::string>();
};

// The profile of this process. A window that ends is folded into the sums of its title, so memory
// grows with call sites and open windows, and not with time. Thread-safe.
class Ledger {
 public:
  struct TracedCall {
    MeasuredCall measured;
    TraceEvent event;  // Without its label.
    std::shared_ptr<const std::string> window;
  };

  static Ledger& of_process();

  // `process` is this one, as the window's team knows it.
  void open(ProfiledWindow& window, ProcessId process);
  // While the window's hints can still be asked.
  void settle_title(ProfiledWindow& window);
  void close(ProfiledWindow& window);

  // Past a limit it keeps the longest calls.
  void trace(TracedCall call);

  // Whether take() has anything to give.
  bool has_windows();
  // All so far, with open windows too, and only once. Their titles are settled if `asks_windows`,
  // for which no thread may be freeing one.
  Profile take(int rank, int job_size, bool asks_windows);

 private:
  void fold(const ProfiledWindow& window);
  void keep_longest(std::size_t count);

  std::mutex mutex_;
  bool is_taken_ = false;
  std::set<ProfiledWindow*> open_;
  Profile sums_;
  RankActivity activity_;
  std::vector<TracedCall> traced_;
  std::int64_t shortest_traced_ns_ = 0;
};

}  // namespace plumb::core
