#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "diagnosis/check/finding.hpp"
#include "diagnosis/check/watchpoints.hpp"

namespace plumb::core::race {

// A source or a result that the program must leave alone until its operation is locally complete.
// In truth the operation has left it already, so whatever happens to it is the program's doing.
struct PendingBuffer {
  std::vector<Finding>* findings = nullptr;  // Its window's, which this also identifies.
  int rank = 0;                              // This process's, in that window.
  int target = 0;
  std::uint64_t serial = 0;
  Verb verb = Verb::put;
  PlaceId place = kUnknownPlace;
  bool is_result = false;
  bool is_signalled = false;  // An answer to the signal proves that the source has been read.
  std::vector<Run> runs{};    // Addresses.
  std::int64_t first = 0;     // They lie in [first, end).
  std::int64_t end = 0;

  ByteString copy{};                      // From `first` on. Empty if it is not compared.
  std::vector<const void*> touched_by{};  // The instructions that hit `first`.
};

// The latest pending buffers of all windows. Used under the ProcessChecker's lock.
class PendingBuffers {
 public:
  // Which of them a call completes.
  struct Selection {
    const std::vector<Finding>* findings;
    std::optional<int> target{};
    std::optional<std::uint64_t> serial{};
  };

  void add(PendingBuffer buffer, bool may_copy);
  // `place` is that of the completing call.
  void complete(const Selection& selection, PlaceId place);
  bool has_any_of(const std::vector<Finding>* findings) const;
  void forget(const std::vector<Finding>* findings);
  void forget_signalled();

  void note(std::span<const Hit> hits);
  // The call at `place` sends a message that holds this byte.
  void note_send(std::uintptr_t address, PlaceId place);
  void add_addresses_to_watch(std::vector<std::uintptr_t>& addresses) const;

 private:
  template <class Predicate>
  void remove_if(Predicate predicate);
  void drop_copy(PendingBuffer& buffer);

  std::deque<PendingBuffer> buffers_;
  std::size_t copied_bytes_ = 0;
};

// Adds a finding, unless the list has one of that rule for the same places.
void add_once(std::vector<Finding>& findings, Finding finding);

}  // namespace plumb::core::race
