#pragma once

#include "window/origin/region_keys.hpp"
#include "window/origin/session.hpp"
#include "window/target/responder.hpp"

namespace plumb::core {

// Joins the engine to the two sides of the window protocol: replies, faults and grants go to the
// peer's session, keys to the directory, and all else to the responder. Under the engine's lock.
class Dispatcher final : public Service {
 public:
  Dispatcher(Engine& engine, Responder& responder, Sessions& sessions, KeyDirectory& keys)
      : responder_(responder), sessions_(sessions), keys_(keys) {
    engine.set_service(this);
  }

  void handle(Peer& from, const MessageHeader& header, ConstBytes payload) override {
    if (header.kind == MessageKind::reply) return sessions_.with(from).handle(header, payload);
    if (header.kind == MessageKind::fault)
      return sessions_.with(from).handle_fault(header, payload);
    if (header.kind == MessageKind::lock_granted) return sessions_.with(from).handle_grant(header);
    if (header.kind == MessageKind::grant_key || header.kind == MessageKind::revoke_key)
      return keys_.handle(from, header, payload);
    responder_.handle(from, header, payload);
  }

  Bytes place(Peer& from, const MessageHeader& header) override {
    if (header.kind == MessageKind::reply) return sessions_.with(from).place(header);
    return responder_.place(from, header);
  }

  void placed(Peer& from, const MessageHeader& header) override {
    if (header.kind == MessageKind::reply) return sessions_.with(from).placed();
    responder_.placed(from, header);
  }

  bool advance() override {
    const bool sent = sessions_.advance();
    const bool released = keys_.advance();
    return responder_.locks().advance() || sent || released;
  }

 private:
  Responder& responder_;
  Sessions& sessions_;
  KeyDirectory& keys_;
};

}  // namespace plumb::core
