#pragma once

#include <cstdint>
#include <unordered_map>

#include "engine/engine.hpp"
#include "window/served_window.hpp"

namespace plumb::core {

// The target's side. Trusts nothing in a record, and checks all of it before it acts. Answers each
// request exactly once, in order; a refusal sends a fault ahead of the answer. Never waits for a
// message. Under the engine's lock.
class Responder {
 public:
  explicit Responder(Engine& engine) : engine_(engine) {}

  void add(std::uint64_t context, ServedWindow& window) { windows_[context] = &window; }
  void remove(std::uint64_t context);

  // Any kind about a window but `reply`.
  void handle(Peer& from, const MessageHeader& header, ConstBytes payload);
  // A bulk put, as in RecordSink.
  Bytes place(Peer& from, const MessageHeader& header);
  void placed(Peer& from, const MessageHeader& header);

 private:
  struct Request;

  ServedWindow* find(std::uint64_t context);
  Status serve(Request& request);
  Status serve_with_lock(Request& request);
  Status put(Request& request);
  Status get(Request& request);
  Status update(Request& request);
  Status lock(Request& request);
  Status find_region(Request& request);
  Status help(Request& request);
  Bytes answer(Request& request, std::uint64_t bytes, std::uint64_t argument = 0);
  void refuse(Peer& from, const MessageHeader& header, const Status& why);

  Engine& engine_;
  std::unordered_map<std::uint64_t, ServedWindow*> windows_;
  std::uint64_t recent_context_ = 0;
  ServedWindow* recent_window_ = nullptr;
  ByteString operand_bounce_;
  ByteString fetched_;
};

}  // namespace plumb::core
