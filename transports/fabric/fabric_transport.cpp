#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <unordered_map>

#include "base/descriptor.hpp"
#include "base/futex.hpp"
#include "transports/fabric/channel.hpp"
#include "transports/fabric/fabric.hpp"
#include "transports/fabric/lifelines.hpp"
#include "transports/tcp/tcp.hpp"

namespace plumb::core::fabric {
namespace {

// No library promises to signal every step of an operation, such as room in a full queue.
constexpr std::chrono::microseconds kNapWhileSending{500};
// How long a goodbye goes unanswered before a lifeline asks whether the peer is still there.
constexpr std::chrono::milliseconds kGoodbyePatience{20};
constexpr unsigned kPollsPerLifelinePoll = 1024;
// After this many polls without a sleep, the fabric's descriptor leaves the set that sleepers
// watch.
constexpr unsigned kPollsWhileWatched = 256;
// Enough to empty the fabric of what a lost peer sent.
constexpr unsigned kPollsBeforeLoss = 4 * Channel::kCredit;

class FabricTransport final : public Transport, private PacketSink {
 public:
  FabricTransport(OpenFabric open, const TransportContext& context, std::unique_ptr<Transport> tcp,
                  Descriptor events, Descriptor bell)
      : open_(open),
        settings_(context.settings),
        lasting_(context.lasting),
        home_{.id = context.self},
        lifelines_(std::move(tcp)),
        events_(std::move(events)),
        bell_(std::move(bell)) {}

  Abilities abilities() const override {
    return {.message = true, .copy = true, .needs_registration = true};
  }

  Device device() const override { return home_.fabric->device(); }

  Result<ByteString> address(Scope scope) override {
    if (home_.fabric == nullptr) {
      PLUMB_LET(lifeline, lifelines_.transport().address(scope));
      PLUMB_LET(fabric, open_(scope, settings_));
      home_.entry = encode_entry({fabric->address(), lifeline});
      fabric->pins().rely_on(lasting_);
      home_.fabric = std::move(fabric);
      scope_ = scope;
    }
    if (scope > scope_) {
      return fail(Code::unreachable,
                  "it listens on loopback, because the first team that used it lay within one "
                  "node; allow shm, or make a team or window that spans nodes first");
    }
    return home_.entry;
  }

  Status probe(const Contact& peer) override {
    PLUMB_LET(entry, decode_entry(peer.entry));
    PLUMB_TRY(home_.fabric->probe(entry.fabric));
    return lifelines_.transport().probe({peer.process, peer.same_node, entry.lifeline});
  }

  Liveness liveness(const Contact& peer) override {
    Partner& other = partner(peer);
    watch(other.channel);
    // libfabric's rxm retries a connection for ever, and meanwhile only asks to try again.
    if (other.channel.is_connecting() &&
        lifelines_.keeps_answering(peer.process, settings_.timeout)) {
      lose(other, fail(Code::unreachable,
                       "it answers over TCP, but the fabric does not connect to it; check the "
                       "fabric's choice of device, or set PLUMB_TRANSPORTS=^ofi,ucx"));
    }
    return Liveness::running;  // Its end is reported by Receiver::lost().
  }

  Result<std::unique_ptr<Stream>> connect(const Contact& peer) override {
    PLUMB_TRY(decode_entry(peer.entry));
    return std::make_unique<ChannelStream>(*this, partner(peer));
  }

  Result<std::unique_ptr<Registration>> register_memory(Bytes memory) override {
    return home_.fabric->pins().expose(memory);
  }

  void forget_memory(ConstBytes memory) override {
    if (home_.fabric != nullptr) home_.fabric->pins().forget(memory);
  }

  Result<std::unique_ptr<RemoteMemory>> open_remote(const Contact& peer, ConstBytes key) override {
    return std::make_unique<LazyMemory>(*this, partner(peer).channel, key);
  }

  bool poll(Receiver& receiver) override {
    if (home_.fabric == nullptr) return false;
    receiver_ = &receiver;
    if (++polls_awake_ == kPollsWhileWatched && sleepers_ == 0) stop_waking_on(fabric_fd_);
    const bool woken = std::exchange(woken_by_traffic_, false);
    const bool worked = poll_fabric();
    if (++polls_ >= kPollsPerLifelinePoll && (!worked || polls_ >= 2 * kPollsPerLifelinePoll)) {
      poll_lifelines();
    }
    return (!unfinished_.empty() && advance_partners()) || worked || woken;
  }

  Sleep prepare_to_sleep() override {
    ++sleepers_;
    if (home_.fabric == nullptr) return {};
    Sleep sleep{.fd = events_.get()};
    const auto shorten = [&sleep](std::chrono::microseconds limit) {
      sleep.limit = std::min(limit, sleep.limit.value_or(limit));
    };
    Pins& pins = home_.fabric->pins();
    pins.release_unmapped();
    const Sleep of_fabric = home_.fabric->prepare_to_sleep();
    fabric_fd_ = of_fabric.fd;
    for (const Sleep& part :
         {of_fabric, lifelines_.transport().prepare_to_sleep(), Sleep{.fd = pins.bell()}}) {
      if (part.limit) shorten(*part.limit);
      if (!wake_on(part.fd)) shorten(kNapWhileSending);
    }
    ++lifeline_sleepers_;
    if (std::exchange(refused_, false) || is_sending()) shorten(kNapWhileSending);
    sleeps_deeply_ |= !sleep.limit || *sleep.limit > kNapWhileSending;
    return sleep;
  }

  void set_polling(bool polling) override {
    if (polling) {
      // The agent has taken that news already. Without it, a waiter would go back to sleep at once,
      // and each of a peer's copies would wake two threads.
      woken_by_traffic_ |= std::exchange(traffic_unknown_to_program_, false);
    } else if (home_.fabric != nullptr) {
      note_attempt(/*refused=*/false);  // The thread that polled may leave a copy to the others.
    }
  }

  void woke() override {
    polls_awake_ = 0;
    if (lifeline_sleepers_ > 0) {
      --lifeline_sleepers_;
      lifelines_.transport().woke();
    }
    polls_ = std::max(polls_, kPollsPerLifelinePoll);
    // A software provider serves a peer's copy without a word. More are likely, so it counts as
    // work.
    epoll_event event{};
    woken_by_traffic_ |= !rang_ && ::epoll_wait(events_.get(), &event, 1, 0) > 0;
    traffic_unknown_to_program_ |= woken_by_traffic_;
    if (--sleepers_ > 0) return;
    sleeps_deeply_ = false;
    eventfd_t rings = 0;
    if (std::exchange(rang_, false)) ::eventfd_read(bell_.get(), &rings);
  }

  bool finish() override {
    if (!leaving_since_) leaving_since_ = Clock::now();
    const Clock::duration waited = Clock::now() - *leaving_since_;
    bool all_left = true;
    for (auto& [id, other] : partners_) {
      other.channel.leave();
      if (!other.channel.advance()) mark_unfinished(other);
      if (other.channel.has_left()) continue;
      all_left = false;
      if (waited > kGoodbyePatience) watch(other.channel);
    }
    // Sends that are still under way only answer goodbyes; their peers manage without them.
    return all_left && (home_.fabric == nullptr || !is_sending() || waited > kGoodbyePatience);
  }

  // Adds a descriptor to those that end a sleep.
  bool wake_on(int fd) {
    if (fd < 0 || std::find(wakers_.begin(), wakers_.end(), fd) != wakers_.end()) return true;
    epoll_event event{.events = EPOLLIN, .data = {}};
    if (::epoll_ctl(events_.get(), EPOLL_CTL_ADD, fd, &event) != 0) return false;
    wakers_.push_back(fd);
    return true;
  }

 private:
  struct Partner {
    Partner(Home& home, ProcessId id) : channel(home, id) {}
    Channel channel;
    bool unfinished = false;  // It is in unfinished_.
    bool reported_lost = false;
  };

  class ChannelStream final : public Stream {
   public:
    ChannelStream(FabricTransport& owner, Partner& to) : owner_(owner), to_(to) {}

    Result<std::size_t> write(std::span<const ConstBytes> pieces) override {
      Result<std::size_t> taken = to_.channel.write(pieces);
      if (!to_.channel.failure().ok()) owner_.mark_unfinished(to_);
      owner_.note_attempt(/*refused=*/*taken == 0);
      return taken;
    }

   private:
    FabricTransport& owner_;
    Partner& to_;
  };

  // Opens the link at the first copy: most windows never touch most peers.
  class LazyMemory final : public RemoteMemory {
   public:
    LazyMemory(FabricTransport& owner, Channel& channel, ConstBytes key)
        : owner_(owner), channel_(channel), key_(key.begin(), key.end()) {}

    Result<std::size_t> start(Direction direction, std::span<const CopyPiece> pieces) override {
      PLUMB_TRY(channel_.failure());
      if (remote_ == nullptr) {
        PLUMB_LET(link, channel_.link());
        PLUMB_LET(memory, link->open_remote(key_));
        remote_ = std::move(memory);
        key_ = ByteString();
      }
      Result<std::size_t> started = remote_->start(direction, pieces);
      // A short copy that was taken needs nobody's help before the thread that waits for it comes.
      const bool refused = started.ok() && *started < pieces.size();
      if (refused || pieces.size() != 1 || pieces[0].bytes > kPacketBytes) {
        owner_.note_attempt(refused);
      }
      return started;
    }

    Result<bool> settle() override {
      if (remote_ == nullptr) return true;
      PLUMB_LET(settled, remote_->settle());
      if (settled) return true;
      PLUMB_TRY(channel_.failure());
      if (!owner_.is_sending()) owner_.note_attempt(/*refused=*/true);
      return false;
    }

   private:
    FabricTransport& owner_;
    Channel& channel_;
    ByteString key_;
    std::unique_ptr<RemoteMemory> remote_;
  };

  Partner& partner(ProcessId id) { return partners_.try_emplace(id, home_, id).first->second; }
  Partner& partner(const Contact& peer) {
    Partner& found = partner(peer.process);
    found.channel.introduce(peer);
    return found;
  }

  bool is_sending() const { return !unfinished_.empty() || home_.fabric->has_operations(); }

  void mark_unfinished(Partner& other) {
    if (!std::exchange(other.unfinished, true)) unfinished_.push_back(&other);
  }

  // A thread that fell asleep before this operation must start napping, to keep it moving.
  void note_attempt(bool refused) {
    refused_ |= refused;
    if (sleeps_deeply_ && (refused || is_sending())) wake_sleepers();
  }

  // Each set that holds a descriptor costs the kernel a wake-up at every packet.
  void stop_waking_on(int fd) {
    if (std::erase(wakers_, fd) > 0) ::epoll_ctl(events_.get(), EPOLL_CTL_DEL, fd, nullptr);
  }

  void wake_sleepers() {
    sleeps_deeply_ = false;
    rang_ = true;
    ::eventfd_write(bell_.get(), 1);
  }

  void watch(const Channel& channel) {
    Contact peer = channel.contact();
    const Result<FabricEntry> entry = decode_entry(peer.entry);
    if (!entry.ok()) return;
    peer.entry = entry->lifeline;
    lifelines_.watch(peer);
    polls_ = std::max(polls_, kPollsPerLifelinePoll);
    if (!channel.failure().ok())
      mark_unfinished(partner(peer.process));  // A send has failed since.
    if (sleeps_deeply_) wake_sleepers();
  }

  void arrived(ConstBytes packet) override {
    if (packet.size() < kPacketHeaderBytes) return;
    Partner& from = partner(read_packet_header(packet).from);
    if (from.reported_lost) return;
    from.channel.accept(packet, *receiver_);
    mark_unfinished(from);
  }

  void lose(Partner& other, const Status& why) {
    other.channel.give_up(why);
    mark_unfinished(other);
  }

  bool poll_fabric() {
    const Result<bool> worked = home_.fabric->poll(*this);
    if (worked.ok()) return *worked;
    for (auto& [id, other] : partners_) lose(other, worked.status());
    return false;
  }

  void poll_lifelines() {
    polls_ = 0;
    home_.fabric->pins().release_unmapped();
    for (const auto& [id, why] : lifelines_.poll()) lose(partner(id), why);
  }

  // Returns whether it reported a loss.
  bool advance_partners() {
    std::vector<Partner*> gone;
    std::erase_if(unfinished_, [&gone](Partner* other) {
      other->unfinished = !other->channel.advance();
      if (!other->channel.failure().ok() && !other->reported_lost) gone.push_back(other);
      return !other->unfinished;
    });
    if (sleeps_deeply_ && is_sending()) wake_sleepers();
    if (gone.empty()) return false;
    for (unsigned i = 0; i < kPollsBeforeLoss && poll_fabric(); ++i) {
    }
    for (Partner* other : gone) {
      other->reported_lost = true;
      receiver_->lost(other->channel.contact().process, other->channel.failure());
    }
    return true;
  }

  OpenFabric open_;
  const Settings& settings_;
  const LastingMemory* lasting_;
  Home home_;  // Its fabric opens with the first address, when the scope is known.
  Scope scope_ = Scope::node;
  Lifelines lifelines_;
  std::unordered_map<ProcessId, Partner> partners_;
  std::vector<Partner*> unfinished_;  // Those that may owe a packet, or whose loss is unreported.
  Receiver* receiver_ = nullptr;      // Valid during poll().
  unsigned polls_ = 0;                // Since the lifelines were polled.
  std::optional<Clock::time_point> leaving_since_;

  Descriptor events_;  // An epoll set of wakers_.
  Descriptor bell_;
  std::vector<int> wakers_;
  int fabric_fd_ = -1;
  unsigned polls_awake_ = 0;  // Since a sleep ended.
  unsigned sleepers_ = 0;
  unsigned lifeline_sleepers_ = 0;
  bool sleeps_deeply_ = false;  // Some thread does, for longer than a nap.
  bool rang_ = false;
  bool woken_by_traffic_ = false;  // Traffic ended a sleep since the last poll.
  bool traffic_unknown_to_program_ = false;
  bool refused_ = false;  // A write or a copy was, since the last sleep began.
};

}  // namespace

Result<std::unique_ptr<Transport>> open_fabric_transport(OpenFabric open,
                                                         const TransportContext& context) {
  PLUMB_LET(tcp, open_tcp(context));
  PLUMB_LET(events, Descriptor::from(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1"));
  PLUMB_LET(bell, Descriptor::from(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
  const int bell_fd = bell.get();
  auto transport = std::make_unique<FabricTransport>(open, context, std::move(tcp),
                                                     std::move(events), std::move(bell));
  if (!transport->wake_on(bell_fd)) return system_failure("epoll_ctl");
  return transport;
}

}  // namespace plumb::core::fabric
