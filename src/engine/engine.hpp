#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/status.hpp"
#include "engine/directory.hpp"
#include "engine/lasting_ranges.hpp"
#include "engine/notice_tree.hpp"
#include "engine/peer.hpp"
#include "engine/roll_call.hpp"
#include "transports/transport.hpp"
#include "wire/message.hpp"

namespace plumb::core {

// A function that takes one needs the engine's lock, and may release it for a while unless it is
// const.
using EngineLock = std::unique_lock<std::mutex>;

// The layer above, which gives meaning to the records about windows. It may add to outboxes while
// it handles a record, but not push them: a transport is still on the stack.
class Service {
 public:
  virtual void handle(Peer& from, const MessageHeader& header, ConstBytes payload) = 0;
  // As in RecordSink.
  virtual Bytes place(Peer& from, const MessageHeader& header) = 0;
  virtual void placed(Peer& from, const MessageHeader& header) = 0;

  // Sends what was held back. May push. Returns whether it did anything.
  virtual bool advance() = 0;

 protected:
  ~Service() = default;
};

// The process's transports and peers: moves records, and never waits. One lock guards all of it;
// callers hold lock() for every other function. Access to mapped memory never comes here.
class Engine final : private Receiver {
 public:
  Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  EngineLock lock() { return EngineLock(mutex_); }
  EngineLock try_lock() { return {mutex_, std::try_to_lock}; }
  ProcessId id() const { return id_; }
  void set_service(Service* service) { service_ = service; }

  // Starts the transport if this is its first use.
  Result<Transport*> open(TransportId id);
  // Puts a transport of the caller's in that place, which is empty.
  void install(TransportId id, std::unique_ptr<Transport> transport);
  // None for a peer that has no such transport.
  const Abilities& abilities(std::optional<TransportId> id) const {
    return abilities_[id ? index_of(*id) : kTransportCount];
  }
  Transport& transport(TransportId id) const { return *transports_[index_of(id)]; }
  // Those that are open and need polling.
  std::span<Transport* const> polled() const { return polled_; }

  LastingRanges& lasting() { return lasting_; }

  Directory& directory() { return directory_; }
  void add_book(std::shared_ptr<const AddressBook> book);
  // Made at first mention. Its address may come later: a record can overtake the end of wire-up.
  Peer& peer(ProcessId id);

  // As in Outbox. The record leaves at the next push() or poll().
  [[gnu::always_inline]] Bytes append(Peer& to, const MessageHeader& header) {
    note_output(to);
    return to.outbox.append(header);
  }
  void append(Peer& to, MessageHeader header, ConstBytes payload);
  void lend(Peer& to, MessageHeader header, ConstBytes payload);
  // Returns whether the stream took anything.
  bool push(Peer& to);
  // Sets about opening the stream, and returns whether it is open. After a failure that leaves the
  // peer not gone, such as a shortage of descriptors, it can be called again.
  Result<bool> open_stream(Peer& peer);

  // Receives, serves and sends. Returns whether anything happened.
  bool poll();
  // Needs no lock. A hint that poll() would find a record from this node.
  bool has_arrivals() const {
    // Acquire: pairs with the release in install().
    const Transport* transport = cheap_messenger_.load(std::memory_order_acquire);
    return transport != nullptr && transport->has_arrivals();
  }
  // Polls until what has arrived so far is handled, even if more keeps coming.
  void take_in_arrivals();

  // Asks for a poll by that time, although nothing may arrive. Each poll forgets all such wishes.
  void poll_by(Clock::time_point when) { alarm_ = std::min(alarm_, when); }
  Clock::time_point alarm() const { return alarm_; }
  static constexpr Clock::time_point kNoAlarm = Clock::time_point::max();

  bool has_output() const { return !with_output_.empty(); }
  std::size_t peers_with_output() const { return with_output_.size(); }
  // Peers whose streams refuse bytes at present.
  std::size_t stalled_peers() const { return stalled_peers_; }
  // Those that have sent or been sent something, or are gone.
  std::vector<Peer*> peers_in_touch();
  // How many have sent something.
  std::size_t speakers() const { return speakers_; }

  // Counts the records that peers send as origins. Reading needs no lock. Relaxed: only a hint.
  void note_request() { requests_.store(requests() + 1, std::memory_order_relaxed); }
  std::uint32_t requests() const { return requests_.load(std::memory_order_relaxed); }

  // Looks whether the peer has ended, or makes sure that its end will be noticed.
  void check_on(Peer& peer);
  // Ends all traffic with the peer.
  void give_up_on(Peer& peer, const Status& why);
  std::span<Peer* const> gone_peers() const { return gone_; }

  RollCall& roll_call() { return roll_call_; }

  // See FailureDetector.
  void note_failure(Peer& peer);
  void send_failure_notice(Peer& to, const Peer& failed, NoticeKind notice = NoticeKind::plain);
  NoticeTree& notice_tree() { return notice_tree_; }
  // Learns what a peer that has ended knew of failures, since it may have left because of one.
  void take_last_words(Peer& ended);
  // In the order in which this process learnt of them.
  std::span<Peer* const> failed_peers() const { return failed_; }
  // Needs no lock. Relaxed: it only says that failed_peers() is worth a look.
  bool has_failures() const { return has_failures_.load(std::memory_order_relaxed); }

 private:
  class Sink;

  void receive(ProcessId from, ConstBytes bytes) override;
  Bytes landing_zone(ProcessId from) override;
  void landed(ProcessId from, std::size_t bytes) override;
  void lost(ProcessId peer, const Status& why) override;

  [[gnu::always_inline]] void note_output(Peer& peer) {
    peer.outbox.borrow_buffer(spare_buffer_);
    if (!peer.has_output) list_output(peer);
  }
  void list_output(Peer& peer);
  void look_up(Peer& peer);
  Stream& stream_for_backlog(Peer& peer);
  // Returns the peer, unless it is unknown here.
  Peer* hear_of(ProcessId failed);
  void set_stalled(Peer& peer, bool stalled);
  bool drain_outboxes();

  std::mutex mutex_;
  ProcessId id_;
  Service* service_ = nullptr;
  std::array<std::unique_ptr<Transport>, kTransportCount> transports_;
  std::array<Abilities, kTransportCount + 1> abilities_;
  std::vector<Transport*> polled_;
  std::atomic<const Transport*> cheap_messenger_ = nullptr;
  Directory directory_;
  // After the transports, since streams must end first.
  std::unordered_map<ProcessId, Peer> peers_;
  Peer* recent_peer_ = nullptr;
  std::vector<Peer*> with_output_;
  ByteString spare_buffer_;
  std::size_t stalled_peers_ = 0;
  std::size_t speakers_ = 0;
  Clock::time_point alarm_ = kNoAlarm;
  std::vector<Peer*> gone_;
  std::vector<Peer*> failed_;
  NoticeTree notice_tree_{*this};
  RollCall roll_call_{*this};
  std::atomic<bool> has_failures_ = false;
  std::atomic<std::uint32_t> requests_ = 0;
  LastingRanges lasting_{*this};  // Last: while it lives, any thread that frees may come here.
};

// Unpredictable, for identifiers that must not collide across processes.
std::uint64_t random_identifier();

}  // namespace plumb::core
