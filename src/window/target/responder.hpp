#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "engine/engine.hpp"
#include "window/target/lock_server.hpp"
#include "window/target/served_window.hpp"

namespace plumb::core {

// The target's side. Trusts nothing in a record, and checks all of it before it acts. Answers each
// request exactly once, in order; a refusal sends a fault ahead of the answer. Never waits for a
// message, though an update waits for its stripe. Under the engine's lock.
class Responder {
 public:
  explicit Responder(Engine& engine) : engine_(engine), locks_(engine) {}

  void add(ServedWindow& window) { windows_[window.context] = &window; }
  void remove(std::uint64_t context);

  // After a detach: skips the rest of each bulk put whose memory has gone, and has it refused.
  void drop_stranded_puts();

  LockServer& locks() { return locks_; }

  // Any kind that an origin sends about a window.
  void handle(Peer& from, const MessageHeader& header, ConstBytes payload);
  // A bulk put, as in RecordSink.
  Bytes place(Peer& from, const MessageHeader& header);
  void placed(Peer& from, const MessageHeader& header);

 private:
  struct Request;
  // A bulk put that is arriving.
  struct Landing {
    Peer* from;
    std::uint64_t context;
    bool dropped = false;
  };

  ServedWindow* find(std::uint64_t context);
  Status serve(Request& request);
  Status serve_with_lock(Request& request);
  Status serve_with_signal(Request& request);
  Status put(Request& request);
  Status get(Request& request);
  Status update(Request& request);
  Status unlock(Request& request);
  void describe(Request& request);
  void name_holders(Request& request);
  Status find_region(Request& request);
  Status grant_key(Request& request);
  Status help(Request& request);
  Status report_dead_owner(Request& request, std::int32_t pid);
  MessageHeader reply() const;
  Bytes answer(Request& request, std::uint64_t bytes, std::uint64_t argument = 0);
  void refuse(Peer& from, const MessageHeader& header, const Status& why);

  Engine& engine_;
  LockServer locks_;
  std::unordered_map<std::uint64_t, ServedWindow*> windows_;
  std::uint64_t recent_context_ = 0;
  ServedWindow* recent_window_ = nullptr;
  std::vector<Landing> landings_;
  ByteString operand_bounce_;
  ByteString fetched_;
};

}  // namespace plumb::core
