#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "engine/peer.hpp"
#include "engine/roster.hpp"

namespace plumb::core {

class Engine;

// Carries a failure notice to a whole team, of which no rank tells more than kFanOut others. A rank
// cuts its range of ranks into branches, and asks the first of each to tell the rest:
//
//   finder                      head of a branch              ranks of its branch
//     --- pass_on, a range --->   --- pass_on, a part ---->
//     <-- passed_on -----------   <-- passed_on -----------   once all below have answered
//     --- team_knows --------->   --- team_knows --------->
//
// The engine relays, so a rank that computes does its part. If a head has ended, its parent asks
// the next rank of that branch. Under the engine's lock.
class NoticeTree {
 public:
  static constexpr int kFanOut = 8;

  explicit NoticeTree(Engine& engine) : engine_(engine) {}

  // For the finder.
  void start(std::shared_ptr<const Roster> team, const Peer& failed);
  bool has_answers_about(const Peer& failed) const;
  // Goes round the heads that have not answered, since one may be stopped.
  void bypass_silent_heads(const Peer& failed);

  // The three kinds of record above. The finder calls the last too.
  void pass_on(Peer& parent, const Peer& failed, const MessageHeader& header, ConstBytes payload);
  void passed_on(const Peer& head, const MessageHeader& header);
  void team_knows(const Peer& failed);

  // Replaces the heads that have ended, and answers. Returns whether it sent anything.
  bool advance() { return open_relays_ > 0 && advance_relays(); }

 private:
  struct Branch {
    std::uint64_t number;
    Peer* head;
    int first;  // It and `end` are the ranks that the head tells.
    int end;
  };
  struct Relay {
    std::shared_ptr<const Roster> team;
    const Peer* failed;
    Peer* parent;          // Null at the finder.
    std::uint64_t number;  // The parent's, for this branch.
    std::vector<Branch> unanswered{};
    std::vector<Peer*> heads{};  // That have yet to hear that the team knows.
    bool is_open = true;
  };

  void open(Relay relay, int first, int end);
  void cut(Relay& relay, int first, int end);
  void ask(Relay& relay, int first, int end);
  bool advance_relays();

  Engine& engine_;
  std::list<Relay> relays_;
  int open_relays_ = 0;
  std::uint64_t branches_ = 0;
};

}  // namespace plumb::core
