#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/settings.hpp"
#include "base/status.hpp"
#include "team/team.hpp"
#include "window/operation.hpp"
#include "window/runtime.hpp"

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

// Thread-safe as MPI_THREAD_MULTIPLE demands.
class Window {
 public:
  // Collective over the team.
  static Result<std::unique_ptr<Window>> create(Runtime& runtime, std::shared_ptr<Team> team,
                                                const WindowRequest& request);
  // Collective; call it before destruction. Fails on every rank, and leaves the window usable, if
  // any rank has an epoch open. Destruction without it only releases this rank's resources.
  Status close();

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
  bool try_flush(int rank);
  bool try_flush_all();
  bool try_flush_local(int rank);
  bool try_flush_local_all();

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

  int rank() const;
  int size() const;
  Flavor flavor() const;
  Segment own_segment() const;
  // Of 0 bytes if this process cannot address it. Refused for a dynamic window.
  Result<Segment> shared_segment(int rank) const;

  // What is in force, with the alignment that this rank's memory really has been given.
  Hints hints() const;
  // Collective.
  Status set_hints(const InfoEntries& info, const Status& refusal = {});
};

}  // namespace plumb::core
