#pragma once

#include "team/team.hpp"
#include "window/origin/mapped_signals.hpp"
#include "window/origin/route.hpp"
#include "window/origin/session.hpp"

namespace plumb::core {

// The route that always works: the target's responder carries each access out.
class MessagedRoute : public Route {
 public:
  MessagedRoute(const Team& team, int rank, Session& session, const MappedSignals& signals);
  ~MessagedRoute() override;

  Status carry(Access& access, EngineLock& lock) override;
  bool try_send(const ShortRecord& record, const EngineLock& lock) override;
  Mark mark(Depth depth) const override;
  bool ever_had(const Mark& mark) const override;
  void request_completion(const Mark& mark, const EngineLock& lock) override;
  Result<bool> has_reached(const Mark& mark) override;
  Status take_refusal() override { return std::exchange(refusal_, {}); }
  bool try_retire() override;
  bool hand_off() override;
  void abandon(const Status& why, EngineLock& lock) override;

 protected:
  const Team& team() const { return team_; }
  Peer& peer() const { return peer_; }
  Session& session() const { return session_; }

  Status check_usable(const EngineLock& lock) const {
    return failure_.ok() && !peer_.gone.ok() ? team_.failures().require(rank(), lock) : failure_;
  }
  // Does not count it.
  Status send(const Access& access, EngineLock& lock);
  // For a short put with a signal. Does nothing, and returns false, unless the mailbox takes it.
  bool try_post(const ShortRecord& record);
  // Behind all the messages so far.
  Status raise(const Signal& signal, EngineLock& lock);
  void push(const EngineLock& lock);

 private:
  void note_signal(std::uint64_t bytes, const EngineLock& lock);

  const Team& team_;
  Peer& peer_;
  Session& session_;
  MappedSignals signals_;
  std::uint64_t last_operation_ = 0;  // Numbers in the session.
  std::uint64_t handed_off_ = 0;
  std::uint64_t last_signal_ = 0;
  std::uint64_t last_fetch_ = 0;
  Status refusal_;  // The session puts it here.
  Status failure_;
};

}  // namespace plumb::core
