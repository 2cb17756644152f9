#pragma once

#include <vector>

#include "engine/engine.hpp"
#include "window/responder.hpp"
#include "window/session.hpp"

namespace plumb::core {

// Joins the engine to the two sides of the window protocol: replies go to the peer's session, and
// all else to the responder. Under the engine's lock.
class Dispatcher final : public Service {
 public:
  explicit Dispatcher(Engine& engine) : engine_(engine), responder_(engine) {
    engine.set_service(this);
  }

  Responder& responder() { return responder_; }

  Session& session(Peer& peer) {
    if (peer.state == nullptr) peer.state = std::make_unique<Session>(engine_, peer);
    return static_cast<Session&>(*peer.state);
  }

  // For a session whose queue has just stopped being empty.
  void keep_advancing(Session& session) { queued_.push_back(&session); }

  void handle(Peer& from, const MessageHeader& header, ConstBytes payload) override {
    if (header.kind == MessageKind::reply) return session(from).handle(header, payload);
    responder_.handle(from, header, payload);
  }

  Bytes place(Peer& from, const MessageHeader& header) override {
    if (header.kind == MessageKind::reply) return session(from).place(header);
    return responder_.place(from, header);
  }

  void placed(Peer& from, const MessageHeader& header) override {
    if (header.kind == MessageKind::reply) return session(from).placed();
    responder_.placed(from, header);
  }

  bool advance() override {
    bool worked = false;
    for (Session* session : queued_) worked |= session->advance();
    std::erase_if(queued_, [](const Session* session) { return !session->has_queue(); });
    return worked;
  }

 private:
  Engine& engine_;
  Responder responder_;
  std::vector<Session*> queued_;
};

}  // namespace plumb::core
