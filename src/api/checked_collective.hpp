#pragma once

#include "diagnosis/check/job_order.hpp"
#include "team/team.hpp"

namespace plumb::core::api {

// Shows the checker a collective call of the team, for as long as it lives.
class CheckedCollective {
 public:
  explicit CheckedCollective(const Team& team) {
    if (!race::is_checking()) return;
    call_.meeting = team.size() == race::job_size() ? Kind::of_job : Kind::of_some;
    race::call_begins(call_);
  }
  CheckedCollective(const CheckedCollective&) = delete;
  CheckedCollective& operator=(const CheckedCollective&) = delete;
  ~CheckedCollective() {
    if (call_.meeting != Kind::none) race::call_ends(call_);
  }

 private:
  using Kind = race::OrderingCall::Meeting;

  race::OrderingCall call_;
};

}  // namespace plumb::core::api
