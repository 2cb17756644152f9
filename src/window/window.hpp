#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/settings.hpp"
#include "base/status.hpp"
#include "team/team.hpp"
#include "window/operation.hpp"
#include "window/regions.hpp"
#include "window/runtime.hpp"
#include "window/target.hpp"
#include "wire/message.hpp"

namespace plumb::core {

enum class Flavor : std::uint8_t { allocated, shared, created, dynamic };
enum class LockKind : std::uint8_t { shared, exclusive };

// MPI's assertions, as far as plumb uses them.
struct Assertions {
  bool no_check = false;
  bool no_succeed = false;
};

struct WindowRequest {
  Flavor flavor = Flavor::allocated;
  void* base = nullptr;  // Created windows only.
  std::uint64_t bytes = 0;
  std::int64_t displacement_unit = 1;
  InfoEntries info{};
  Status refusal{};  // A fault that the front door found; it fails the call on every rank.
};

// One rank's memory, as this process can address it.
struct Segment {
  std::byte* base = nullptr;
  std::uint64_t bytes = 0;
  std::int64_t displacement_unit = 1;
};

// The local completion of one operation. A plain value; the default one is complete.
struct Ticket {
  int rank = 0;
  std::uint64_t number = 0;
  bool pending() const { return number != 0; }
};

struct Access;
class Copier;
struct WindowState;

// Thread-safe as MPI_THREAD_MULTIPLE demands.
class Window {
 public:
  // Collective over the team.
  static Result<std::unique_ptr<Window>> create(Runtime& runtime, const std::shared_ptr<Team>& team,
                                                const WindowRequest& request);
  // Collective; call it before destruction. Fails on every rank, and leaves the window usable, if
  // any rank has an epoch open. Destruction without it only releases this rank's resources.
  Status close();
  ~Window();
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  // The hot paths, inline. Each does its whole job and returns true, or does nothing and returns
  // false; the caller then takes the general path, which also explains any refusal. They accept
  // any rank and displacement, and null buffers.
  bool try_put(int rank, std::int64_t displacement, const void* source, std::uint64_t bytes);
  bool try_get(int rank, std::int64_t displacement, void* result, std::uint64_t bytes);
  // `count` adjacent elements. `result` is null for a plain accumulate.
  bool try_accumulate(int rank, std::int64_t displacement, const void* source, void* result,
                      std::uint64_t count, Element element, Op op);
  bool try_compare_and_swap(int rank, std::int64_t displacement, const void* source,
                            const void* compare, void* result, Element element);
  // Narrower still, for the commonest calls: one cell of 8 bytes. They call no function, so an
  // entry point that tries only these saves few registers.
  [[gnu::always_inline]] bool try_put_cell(int rank, std::int64_t displacement,
                                           const void* source) {
    return try_put(rank, displacement, source, sizeof(std::uint64_t));
  }
  [[gnu::always_inline]] bool try_get_cell(int rank, std::int64_t displacement, void* result) {
    return try_get(rank, displacement, result, sizeof(std::uint64_t));
  }
  // Of an integer: fetch-and-add if `compare` is null, otherwise compare-and-swap.
  bool try_update_cell(int rank, std::int64_t displacement, const void* source, const void* compare,
                       void* result);

  bool try_lock(LockKind kind, int rank);
  bool try_unlock(int rank);
  bool try_flush(int rank);
  bool try_flush_all();
  bool try_flush_local(int rank);
  bool try_flush_local_all();

  // The same contract, for a short operation that travels as one message. Not inline, and may throw
  // std::bad_alloc: a front door tries it first thing on its general path.
  bool try_send(const PlainOperation& operation);

  // The general path. With `ticket`, the operation is sent at once and needs a passive epoch.
  Status issue(const Operation& operation, Ticket* ticket = nullptr);
  // Makes progress, without waiting or calling the host. Tickets are void once the window is
  // closed.
  Result<bool> test(Ticket ticket);
  Status wait(Ticket ticket);

  Status fence(Assertions assertions);

  Status lock(LockKind kind, int rank, Assertions assertions);
  Status unlock(int rank);
  Status lock_all(Assertions assertions);
  Status unlock_all();
  Status flush(int rank);
  Status flush_all();
  Status flush_local(int rank);
  Status flush_local_all();
  void sync();

  Status post(std::span<const int> origins, Assertions assertions);
  Status start(std::span<const int> targets, Assertions assertions);
  Status complete();
  Status wait_exposure();
  Result<bool> test_exposure();

  Status attach(void* base, std::uint64_t bytes);
  Status detach(const void* base);

  int rank() const { return rank_; }
  int size() const { return static_cast<int>(size_); }
  Flavor flavor() const { return flavor_; }
  Segment own_segment() const;
  // Of 0 bytes if this process cannot address it. Refused for a dynamic window.
  Result<Segment> shared_segment(int rank) const;

  // What is in force, with the alignment that this rank's memory really has been given.
  Hints hints() const;
  // Collective.
  Status set_hints(const InfoEntries& info, const Status& refusal = {});

 private:
  class Builder;
  class RouteCarrier;
  using Lock = std::unique_lock<std::mutex>;  // On the engine.

  // The access epoch, apart from locks on single ranks. The last two are open to every rank.
  enum class Epoch : std::uint8_t { none, after_fence, started, fence, lock_all };
  enum class Depth : std::uint8_t { local, remote };

  // Memory that a hot path may use; null if there is none.
  struct Place {
    std::byte* memory = nullptr;
    const Target* target = nullptr;
    std::uint64_t offset = 0;
  };

  // How one operation reaches its target.
  struct Route {
    std::byte* base = nullptr;  // Where offset 0 would lie here, if `direct`.
    bool direct = false;
    bool copyable = false;
    bool must_complete = false;  // Before the call returns.
  };

  // The mapped region of a dynamic window that this thread used last.
  struct RecentRegion {
    std::uint64_t context;
    const Target* target;
    std::uint64_t generation;
    std::uint64_t first;  // It and `end` are addresses in the target's process.
    std::uint64_t end;
    std::uint64_t shift;  // From such an address to this process's.
  };

  Window(Runtime& runtime, Team team, Flavor flavor);

  // hot_paths.hpp
  Epoch epoch() const { return epoch_.load(std::memory_order_relaxed); }
  bool has_rank(int rank) const { return static_cast<unsigned>(rank) < size_; }
  bool is_passive() const { return passive_epochs_.load(std::memory_order_relaxed) != 0; }
  Place locate(int rank, std::int64_t displacement, std::uint64_t bytes) const;
  Place locate_in_region(const Target& target, std::uint64_t address, std::uint64_t bytes) const;
  // Takes the stripe and counts the operation, if the place and the buffers are all aligned.
  Stripe* try_lock_element(const Place& place, std::size_t size, Alignment alignment,
                           std::uintptr_t buffers);
  void begin_lock_epoch(Target& target, Hold hold);
  void end_lock_epoch();

  // window.cpp
  Status check_rank(int rank) const { return has_rank(rank) ? Status() : no_such_rank(rank); }
  Status no_such_rank(int rank) const;
  Status check_no_epoch(std::string_view call, bool fence_may_be_open) const;
  void attend_to_duties() {
    if (--calls_until_duties <= 0) do_duties();
  }
  void do_duties();
  void see_served_updates();
  void publish_own_accesses();

  // operations.cpp
  bool try_accumulate_many(int rank, std::int64_t displacement, const void* source, void* result,
                           std::uint64_t count, Element element, Op op);
  Status enter_epoch(int rank, bool needs_passive);
  Status place_target(const Operation& operation, Access& access, Alignment& alignment) const;
  Status run_directly(int rank, const Access& access, std::byte* base);

  // remote.cpp
  Status run_remotely(int rank, const Access& access, bool copyable, bool& bounced);
  bool joins_burst(int rank);
  void note_submitted(int rank, std::uint64_t number, bool fetches);
  Status drop_for_lost(int rank, const Lock& lock);
  bool prefers_copy(int rank, const Access& access) const;
  Result<bool> copy(int rank, const Access& access, bool& bounced, Lock& lock);
  Status send(int rank, const Access& access, Lock& lock);

  // helped_copy.cpp
  bool may_be_helped(int rank, const Access& access) const;
  std::uint64_t open_offer(int rank, const Lock& lock);
  Status copy_with_help(int rank, const Access& access, Copier& copier, Lock& lock);

  // dynamic.cpp
  Status route_to_regions(int rank, const Access& access, Route& route);
  Result<Region> find_region(int rank, std::uint64_t address, Lock& lock);
  Result<Region> ask_for_region(int rank, std::uint64_t address, Lock& lock);
  Status check_blocks_attached(int rank, const Access& access, Region region, Lock& lock);

  // completion.cpp
  void mark_busy(int rank);
  void mark_idle_if_complete(int rank);
  void never_complete(int rank);
  bool is_locally_complete(int rank);
  bool copies_are_settled(int rank, Status& failure);
  void urge(int rank, Depth depth, const Lock& lock);
  Status finish(std::span<const int> ranks, Depth depth, Lock& lock);
  Status finish(std::span<const int> ranks, Depth depth);
  Status finish_all(Depth depth);
  Status begin_flush();
  Ticket ticket_for(int rank, bool fetches);
  bool is_redeemed(Ticket ticket, Status& failure);
  Status check_alive(int rank, const Lock& lock);

  // passive_target.cpp
  Result<LockWord::Verdict> attempt_lock(int rank, const LockWord::Attempt& attempt);
  Status acquire(int rank, bool exclusive);
  Status retry_lock(int rank, bool exclusive, LockWord::Verdict verdict);
  Status acquire_mapped_locks();
  Status acquire_late_lock(int rank);
  Status release(std::span<const int> ranks);
  Status release_by_message(std::span<const int> ranks);

  // deferred_lock.cpp
  bool try_defer_lock(int rank, bool exclusive);
  bool try_defer_operation(const PlainOperation& operation, std::uint64_t offset);
  Status run_deferred_operation(const PlainOperation& operation, bool unlock, Lock& lock);
  Status take_deferred_lock(int rank, Lock& lock, bool unlock = false);
  Status take_earlier_lock();

  // active_target.cpp
  Status barrier(const Status& mine);
  Status check_group(std::span<const int> ranks) const;
  void notify(int rank, MessageKind kind, bool by_message);
  bool finish_access(int rank, Status& status);
  void end_exposure();

  // Flushes and syncs left to this thread before one also serves peers and the host MPI.
  [[gnu::tls_model("initial-exec")]] static inline thread_local int calls_until_duties = 0;
  [[gnu::tls_model("initial-exec")]] static inline thread_local RecentRegion recent_region{};
  // Set by a thread's lock that is deferred, and cleared by its next one.
  [[gnu::tls_model("initial-exec")]] static inline thread_local bool deferred_a_lock = false;

  // The three atomics are relaxed where they are only read: the program orders its epoch calls
  // before its operations, and a thread flushes what it knows to have been issued.
  std::vector<Target> targets_;
  unsigned size_;
  std::atomic<Epoch> epoch_ = Epoch::none;
  std::atomic<bool> busy_ = false;       // Some operation is not complete.
  std::atomic<int> passive_epochs_ = 0;  // Locks held; lock_all counts as one.
  std::int32_t pid_;
  std::uint64_t context_;
  int rank_;
  Flavor flavor_;
  std::unique_ptr<WindowState> state_;
};

}  // namespace plumb::core

#include "window/hot_paths.hpp"
