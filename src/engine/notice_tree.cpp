#include "engine/notice_tree.hpp"

#include <algorithm>

#include "engine/engine.hpp"

namespace plumb::core {

void NoticeTree::start(std::shared_ptr<const Roster> team, const Peer& failed) {
  const int size = team->size();
  open({std::move(team), &failed, nullptr, 0}, 0, size);
}

void NoticeTree::open(Relay relay, int first, int end) {
  Relay& kept = relays_.emplace_back(std::move(relay));
  ++open_relays_;
  cut(kept, first, end);
}

void NoticeTree::cut(Relay& relay, int first, int end) {
  for (int left = kFanOut; first < end; --left) {
    const int length = (end - first - 1) / left + 1;
    ask(relay, first, first + length);
    first += length;
  }
}

// The head is the first of these ranks that can be told.
void NoticeTree::ask(Relay& relay, int first, int end) {
  while (first < end) {
    Peer& head = engine_.peer(relay.team->process(first++));
    if (!head.messenger || !head.gone.ok()) continue;
    relay.heads.push_back(&head);
    // It finds that in its inbox before it blames anybody, so no answer is needed.
    if (first == end && engine_.abilities(head.messenger).sees_liveness) {
      return engine_.send_failure_notice(head, *relay.failed);
    }
    relay.unanswered.push_back({++branches_, &head, first, end});
    MessageHeader header = failure_notice(relay.failed->id, NoticeKind::pass_on);
    header.context = branches_;
    return engine_.append(head, header,
                          WireWriter().put(relay.team->id()).put(first).put(end).take());
  }
}

bool NoticeTree::has_answers_about(const Peer& failed) const {
  return std::none_of(relays_.begin(), relays_.end(), [&failed](const Relay& relay) {
    return relay.failed == &failed && relay.parent == nullptr && relay.is_open;
  });
}

void NoticeTree::bypass_silent_heads(const Peer& failed) {
  for (Relay& relay : relays_) {
    if (relay.failed != &failed || relay.parent != nullptr) continue;
    for (const Branch& branch : std::vector(relay.unanswered)) cut(relay, branch.first, branch.end);
  }
}

// A rank that has left the team cannot tell it. It stays silent, so that the finder goes round it.
void NoticeTree::pass_on(Peer& parent, const Peer& failed, const MessageHeader& header,
                         ConstBytes payload) {
  WireReader reader(payload);
  std::shared_ptr<const Roster> team = engine_.directory().find_roster(reader.get<std::uint64_t>());
  const int first = reader.get<int>();
  const int end = reader.get<int>();
  if (!reader.finished() || (first < end && (!team || first < 0 || end > team->size()))) return;
  open({std::move(team), &failed, &parent, header.context}, first, end);
}

void NoticeTree::passed_on(const Peer& head, const MessageHeader& header) {
  for (Relay& relay : relays_) {
    std::erase_if(relay.unanswered, [&](const Branch& branch) {
      return branch.number == header.context && branch.head == &head;
    });
  }
}

void NoticeTree::team_knows(const Peer& failed) {
  for (Relay& relay : relays_) {
    if (relay.failed != &failed) continue;
    for (Peer* head : std::exchange(relay.heads, {})) {
      engine_.send_failure_notice(*head, failed, NoticeKind::team_knows);
    }
  }
  std::erase_if(relays_, [](const Relay& relay) { return !relay.is_open && relay.heads.empty(); });
}

[[gnu::noinline]] bool NoticeTree::advance_relays() {
  bool worked = false;
  for (Relay& relay : relays_) {
    if (!relay.is_open) continue;
    for (const Branch& branch : std::exchange(relay.unanswered, {})) {
      if (branch.head->gone.ok()) {
        relay.unanswered.push_back(branch);
      } else {
        ask(relay, branch.first, branch.end);
        worked = true;
      }
    }
    if (!relay.unanswered.empty()) continue;
    relay.is_open = false;
    --open_relays_;
    worked = true;
    if (relay.parent == nullptr || !relay.parent->gone.ok()) continue;
    MessageHeader answer = failure_notice(relay.failed->id, NoticeKind::passed_on);
    answer.context = relay.number;
    engine_.append(*relay.parent, answer);
  }
  return worked;
}

}  // namespace plumb::core
