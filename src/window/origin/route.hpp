#pragma once

#include <cstdint>
#include <optional>

#include "engine/engine.hpp"
#include "window/origin/short_record.hpp"

namespace plumb::core {

// How far an operation has to be: its buffers are the program's again, or the target has it too.
enum class Depth : std::uint8_t { local, remote };

// A point in the operations of one route. Later operations never delay it.
struct Mark {
  std::uint64_t sent = 0;      // The messaged operation of this number has left.
  std::uint64_t answered = 0;  // That of this number is answered.
  std::uint32_t batch = 0;     // The copies of this batch are complete; 0 for none.
  std::uint32_t signals = 0;   // So many of the signals that were held back have arrived.
  std::optional<std::uint32_t> posted{};  // So many puts to the target's mailbox are delivered.
};

// Moves checked accesses to one target whose memory this process cannot address, and tells when
// they are complete. Every call needs the engine's lock.
class Route {
 public:
  explicit Route(int rank) : rank_(rank) {}
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;
  virtual ~Route() = default;

  int rank() const { return rank_; }

  // For a dynamic window: whether the route knows that the access lies in attached memory. If not,
  // it may find out along with the answer to the next record.
  virtual bool vouches_for(const Access& /*access*/) { return false; }
  // Starts the access and counts it. May wait for room. A signal needs no further call to arrive.
  virtual Status carry(Access& access, EngineLock& lock) = 0;
  // The same for a hot path. Does nothing, and returns false, unless the record can go at once.
  virtual bool try_send(const ShortRecord& record, const EngineLock& lock) = 0;

  // Where all the operations so far are complete to that depth.
  virtual Mark mark(Depth depth) const = 0;
  virtual bool ever_had(const Mark& mark) const = 0;
  // Sets going whatever the mark needs, without waiting.
  virtual void request_completion(const Mark& mark, const EngineLock& lock) = 0;
  virtual Result<bool> has_reached(const Mark& mark) = 0;
  // The first refusal that the target has sent since the last call.
  virtual Status take_refusal() = 0;
  // True, and the route starts afresh, if nothing is under way or still to be reported.
  virtual bool try_retire() = 0;

  // For the end of an epoch whose last message follows the operations, which are locally complete:
  // stops keeping track of them. Returns whether any may still be on their way.
  virtual bool hand_off() = 0;
  // After a failure. Returns once nothing will touch the program's buffers again; from then on the
  // route fails with `why`.
  virtual void abandon(const Status& why, EngineLock& lock) = 0;

 private:
  friend class Completion;

  int rank_;
  std::int32_t busy_index_ = -1;  // Its place in Completion's list.
};

}  // namespace plumb::core
