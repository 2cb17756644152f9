#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <thread>

#include "diagnosis/place.hpp"
#include "diagnosis/profile/tally.hpp"
#include "window/access/observer.hpp"

// Finds slow habits in the sequence of one window's calls. Each type is told of every call that
// succeeds, as it ends, under the lock of the window's recording. A flush that follows a flush
// changes nothing, and may be left out.

namespace plumb::core {

inline bool is_any_flush(Synchronization::Call call) {
  using Call = Synchronization::Call;
  return call == Call::flush || call == Call::flush_all || call == Call::flush_local ||
         call == Call::flush_local_all;
}

// A small put or accumulate, a flush, and the same again. Two lines that write to one rank in turn
// are left alone: they are data and its flag, and the flush orders them.
class FlushHabit {
 public:
  void saw(const ObservedOperation& call, PlaceId place);
  // The place of the put, if this is such a flush.
  std::optional<PlaceId> saw(const Synchronization& call);

 private:
  struct Put {
    PlaceId place;
    int rank;
  };

  std::uint64_t operations_ = 0;  // Since the last synchronization.
  std::optional<Put> latest_;     // If the latest operation is a small put.
  std::optional<Put> flushed_;    // What the last flush completed alone.
};

// Reads of one remote word, again and again until it changes; or syncs in a row, between which the
// program can only be looking at its own memory. It adds to the tallies, which outlive it.
class PollingHabit {
 public:
  void saw(const ObservedOperation& call, SiteTally& site);
  void saw(const Synchronization& call, SiteTally& site);

 private:
  struct Word {
    SiteTally* site = nullptr;  // Of its reads.
    int rank = 0;
    std::int64_t offset = 0;
    std::uint64_t value = 0;
    std::uint64_t reads = 0;  // That gave this value.
  };
  // A read whose result is there only after the next call.
  struct PendingRead {
    Word* word;
    ConstBytes result;
    std::thread::id thread;
  };

  static void take_value(Word& word, ConstBytes result);

  std::array<Word, 8> words_{};  // A loop may look at several flags.
  bool has_words_ = false;
  std::optional<PendingRead> pending_;
  const SiteTally* last_sync_ = nullptr;
};

}  // namespace plumb::core
