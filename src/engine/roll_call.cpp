#include "engine/roll_call.hpp"

#include "engine/engine.hpp"

namespace plumb::core {

std::shared_ptr<const RollCall::Answers> RollCall::open(std::uint64_t context) {
  std::erase_if(open_, [](const auto& call) { return call.second.expired(); });
  auto answers = std::make_shared<Answers>();
  open_.emplace_back(context, answers);
  return answers;
}

void RollCall::ask(Peer& peer, std::uint64_t context) {
  if (!peer.gone.ok()) return;
  engine_.append(peer, {.context = context, .offset = static_cast<std::uint64_t>(Ping::question)});
}

void RollCall::answer(std::uint64_t context, int awaited) {
  std::erase_if(questions_, [&](const auto& question) {
    if (question.second != context) return false;
    engine_.append(*question.first, {.context = context,
                                     .offset = static_cast<std::uint64_t>(Ping::answer),
                                     .argument = static_cast<std::uint32_t>(awaited)});
    return true;
  });
}

void RollCall::take_ping(Peer& from, const MessageHeader& header) {
  if (header.offset == static_cast<std::uint64_t>(Ping::question))
    questions_[&from] = header.context;
  if (header.offset != static_cast<std::uint64_t>(Ping::answer)) return;
  for (const auto& [context, collector] : open_) {
    const std::shared_ptr<Answers> answers = collector.lock();
    if (answers != nullptr && context == header.context) {
      (*answers)[&from] = static_cast<std::int32_t>(header.argument);
    }
  }
}

}  // namespace plumb::core
