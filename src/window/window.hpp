#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "window/access/observer.hpp"
#include "window/origin/mapped_route.hpp"
#include "window/origin/region_cache.hpp"
#include "window/runtime.hpp"
#include "window/setup/builder.hpp"
#include "window/setup/window_hints.hpp"
#include "window/sync/active_sync.hpp"
#include "window/sync/passive_sync.hpp"
#include "window/sync/signal_sync.hpp"

namespace plumb::core {

// One rank's memory, as this process can address it.
struct Segment {
  std::byte* base = nullptr;
  std::uint64_t bytes = 0;
};

// The front of a window's parts: checks a call, hands it to the part that does it, and shows it to
// the observer. Thread-safe as MPI_THREAD_MULTIPLE demands.
class Window {
 public:
  // Collective over the team.
  static Result<std::unique_ptr<Window>> create(Runtime& runtime, const std::shared_ptr<Team>& team,
                                                const WindowRequest& request);
  // Collective; call it before destruction. Fails on every rank, and leaves the window usable, if
  // any rank has an epoch open that is not tolerated. Destruction without it only releases this
  // rank's resources.
  Status close();
  ~Window();
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  // The hot paths, inline. Each does its whole job and returns true, or does nothing and returns
  // false; the caller then takes the general path, which also explains any refusal. They accept
  // any rank and displacement, and null buffers.
  bool try_put(int rank, std::int64_t displacement, const void* source, std::uint64_t bytes);
  bool try_get(int rank, std::int64_t displacement, void* result, std::uint64_t bytes);
  bool try_put_signal(int rank, std::int64_t displacement, const void* source, std::uint64_t bytes,
                      const Signal& signal);
  // `count` adjacent elements. `result` is null for a plain accumulate.
  bool try_accumulate(int rank, std::int64_t displacement, const void* source, void* result,
                      std::uint64_t count, Element element, Op op);
  bool try_compare_and_swap(int rank, std::int64_t displacement, const void* source,
                            const void* compare, void* result, Element element);
  // Of an integer of 8 bytes: fetch-and-add if `compare` is null, otherwise compare-and-swap. It
  // calls no function, so an entry point that tries only this saves few registers.
  bool try_update_cell(int rank, std::int64_t displacement, const void* source, const void* compare,
                       void* result);
  // For a target that is not mapped: adds one short record to its outbox. This one takes the
  // engine's lock and may allocate.
  bool try_send(const PlainOperation& operation);

  bool try_lock(LockKind kind, int rank);
  bool try_unlock(int rank);
  bool try_flush(int rank);
  bool try_flush_all();
  bool try_flush_local(int rank);
  bool try_flush_local_all();

  // The general path. With `ticket`, the operation is sent at once and needs a passive epoch.
  Status issue(const Operation& operation, Ticket* ticket = nullptr);
  // For a front door that passes buffers of its own: returns once the operation has left them.
  Status issue_and_wait(const Operation& operation);
  // For an atomic that fetches, under a lock: returns once it is complete at both ends.
  Status issue_and_complete(const Operation& operation);
  // Makes progress, without waiting or calling the host. Tickets are void once the window is
  // closed.
  Result<bool> test(Ticket ticket);
  Status wait(Ticket ticket);

  Status fence(Assertions assertions);

  Status lock(LockKind kind, int rank, Assertions assertions);
  Result<bool> lock_if_free(LockKind kind, int rank, Assertions assertions);
  Status unlock(int rank);
  Status lock_all(Assertions assertions);
  Status unlock_all();
  Status flush(int rank);
  Status flush_all();
  Status flush_local(int rank);
  Status flush_local_all();
  Status sync();

  Status post(std::span<const int> origins, Assertions assertions);
  Status start(std::span<const int> targets, Assertions assertions);
  Status complete();
  Status wait_exposure();
  Result<bool> test_exposure();

  // As in SignalSync. The first gives the place in the lists.
  Result<std::size_t> wait_for_signals(std::span<const int> counters,
                                       std::span<const std::int64_t> counts);
  Result<std::int64_t> signal_count(int counter);

  Status attach(void* base, std::uint64_t bytes);
  Status detach(const void* base);

  // Counts a violation that the front door has carried out, and shows it to the observer.
  void note(Violation violation) const { leniency_.note(violation); }

  int rank() const { return targets_.own_rank(); }
  int size() const { return targets_.size(); }
  // The same on every rank.
  bool needs_messages() const { return local_->uses_messages(); }
  Flavor flavor() const { return flavor_; }
  Segment own_segment() const;
  // Of 0 bytes if this process cannot address it. Refused for a dynamic window.
  Result<Segment> shared_segment(int rank) const;
  // May have to ask that rank, which is in the window.
  Result<std::uint64_t> displacement_unit(int rank);
  // Or 0, if none has any.
  int first_rank_with_memory() const { return targets_.common().first_with_memory; }

  // What is in force, with the alignment that this rank's memory really has been given.
  Hints hints() const { return hints_.get(); }
  // Collective.
  Status set_hints(const InfoEntries& info, const Status& refusal = {});
  // Not collective.
  void rename(std::string name);

 private:
  using Call = Synchronization::Call;

  // Memory that a hot path may use; null if there is none.
  struct Place {
    std::byte* memory = nullptr;
    const Target* target = nullptr;
    const StripeView* stripes = nullptr;
  };

  Window(WindowServices& services, const Team& team, const WindowRequest& request,
         WindowResources resources);

  bool find_open_offset(const Target& target, std::uint64_t unit, std::int64_t displacement,
                        std::uint64_t& offset) const;
  Place locate(int rank, std::int64_t displacement, std::uint64_t bytes) const;
  Place locate_in_region(const Target& target, std::uint64_t address, std::uint64_t bytes) const;
  template <class Update>
  bool try_update(int rank, std::int64_t displacement, std::uint64_t bytes, Alignment alignment,
                  std::uintptr_t buffers, Update update);
  bool try_accumulate_many(int rank, std::int64_t displacement, const void* source, void* result,
                           std::uint64_t count, Element element, Op op);

  Status meet(int rank);
  Status check_epoch(const Operation& operation, bool open, Ending ending) const;
  Status issue_in_epoch(const Operation& operation, Ending ending, Ticket* ticket);
  Result<bool> carry(int rank, const Target& target, Access& access, bool must_complete,
                     Ticket* ticket);
  Result<bool> raise(int rank, const Target& target, const Signal& signal);
  Status await(Ticket ticket);
  Synchronization request_call(Call call, Ticket ticket) const;
  Status carry_remotely(int rank, Access& access, bool must_complete, Ticket* ticket);
  template <Call kCall>
  Status flush_as(int rank = Synchronization::kNoRank);
  Status take_deferred_lock();
  Status settle_for_close();
  template <class Body>
  Status synchronize(Synchronization call, Body body);
  template <class Body>
  Result<bool> attempt(Synchronization call, Body body);
  Status end_in_failure(int rank, const Status& failure);

  // The hot paths read these first few.
  Team team_;
  Flavor flavor_;
  std::unique_ptr<Observer> observer_;
  Leniency leniency_;
  std::shared_ptr<const NodeBlock> block_;
  TargetTable targets_;
  Epochs epochs_;
  MappedRoute mapped_route_;
  Completion completion_;

  std::unique_ptr<LocalTarget> local_;
  Routes routes_;
  std::unique_ptr<RegionCache> regions_;  // Of a dynamic window.
  Poller poller_;
  PassiveSync passive_;
  ActiveSync active_;
  SignalSync signals_;
  WindowHints hints_;
  bool completes_early_ = false;  // See ObservedWindow.
  std::atomic<std::uint64_t> serials_ = 0;
};

}  // namespace plumb::core

#include "window/hot_paths.hpp"
