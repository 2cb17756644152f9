#include "transports/fabric/lifelines.hpp"

namespace plumb::core::fabric {
namespace {

constexpr std::byte kQuestion{'?'};
constexpr std::byte kAnswer{'!'};
// A peer that polls once and then computes for long answers one or two.
constexpr unsigned kManyAnswers = 8;

}  // namespace

void Lifelines::watch(const Contact& peer) {
  const auto line = lines_.find(peer.process);
  if (line != lines_.end() && line->second.stream->is_open().ok()) return;
  Result<std::unique_ptr<Stream>> stream = tcp_->connect(peer);
  if (stream.ok()) {
    lines_[peer.process].stream = std::move(*stream);
  } else if (!is_shortage(stream.status())) {
    // A shortage says nothing about the peer; the next call tries again.
    lost(peer.process, stream.status());
  }
}

bool Lifelines::say(ProcessId peer, std::byte word) {
  const auto line = lines_.find(peer);
  if (line == lines_.end()) return false;
  const ConstBytes piece(&word, 1);
  const Result<std::size_t> taken = line->second.stream->write({&piece, 1});
  return taken.ok() && *taken == 1;
}

bool Lifelines::keeps_answering(ProcessId peer, Clock::duration time) {
  const auto found = lines_.find(peer);
  if (found == lines_.end()) return false;
  Line& line = found->second;
  if (!line.asked) line.asked = say(peer, kQuestion);
  return line.answers >= kManyAnswers && Clock::now() - line.first_answer > time;
}

void Lifelines::receive(ProcessId from, ConstBytes bytes) {
  const auto line = lines_.find(from);
  for (const std::byte word : bytes) {
    if (word == kQuestion) {
      askers_.push_back(from);
    } else if (line != lines_.end()) {
      line->second.asked = false;
      if (++line->second.answers == 1) line->second.first_answer = Clock::now();
    }
  }
}

Lifelines::Losses Lifelines::poll() {
  while (tcp_->poll(*this)) {
  }
  for (const ProcessId asker : std::exchange(askers_, {})) {
    watch({.process = asker, .entry = {}});  // The connection exists, so it needs no address.
    say(asker, kAnswer);
  }
  return std::exchange(losses_, {});
}

}  // namespace plumb::core::fabric
