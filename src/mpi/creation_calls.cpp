// The MPI calls that make and free windows.

#include <cstring>
#include <limits>

#include "memory/headroom.hpp"
#include "mpi/attributes.hpp"
#include "mpi/info.hpp"
#include "mpi/leniency.hpp"
#include "mpi/serve.hpp"
#include "mpi/window_names.hpp"

namespace plumb::mpi {
namespace {

using core::Flavor;

// One call, as the program made it.
struct Creation {
  Flavor flavor = Flavor::allocated;
  void* base = nullptr;  // Of a created window.
  MPI_Aint size = 0;
  MPI_Aint displacement_unit = 1;
  MPI_Info info{};
  MPI_Comm comm{};
  void* base_out = nullptr;  // Receives the base of allocated memory.
  MPI_Win* handle_out = nullptr;

  bool allocates() const { return flavor == Flavor::allocated || flavor == Flavor::shared; }
};

int flavor_constant(Flavor flavor) {
  switch (flavor) {
    case Flavor::allocated:
      return MPI_WIN_FLAVOR_ALLOCATE;
    case Flavor::shared:
      return MPI_WIN_FLAVOR_SHARED;
    case Flavor::created:
      return MPI_WIN_FLAVOR_CREATE;
    case Flavor::dynamic:
      break;
  }
  return MPI_WIN_FLAVOR_DYNAMIC;
}

// What the program's types can say and the core's cannot.
Status check_arguments(const Creation& call) {
  PLUMB_TRY(require_output(call.handle_out, "win"));
  if (call.allocates()) PLUMB_TRY(require_output(call.base_out, "baseptr"));
  if (call.size < 0) return fail(Code::size, "the size {} is negative", call.size);
  return {};
}

// Holds a stand-in until a window takes it over.
class ScopedStandIn {
 public:
  explicit ScopedStandIn(MPI_Comm comm) : handle_(adapter.stand_ins.acquire(comm)) {}
  ScopedStandIn(const ScopedStandIn&) = delete;
  ScopedStandIn& operator=(const ScopedStandIn&) = delete;
  ~ScopedStandIn() {
    if (handle_.ok() && !kept_) adapter.stand_ins.release(*handle_);
  }

  const Status& status() const { return handle_.status(); }
  MPI_Win keep() {
    kept_ = true;
    return *handle_;
  }

 private:
  Result<MPI_Win> handle_;
  bool kept_ = false;
};

void publish(const Creation& call, MPI_Win handle, std::unique_ptr<core::Window> window) {
  auto served = std::make_unique<WindowRecord>();
  PLUMB_HOST(Comm_group)(call.comm, &served->group);
  served->base = call.allocates() ? window->own_segment().base : call.base;
  served->size = call.size;
  served->displacement_unit =
      static_cast<int>(std::min<MPI_Aint>(call.displacement_unit, std::numeric_limits<int>::max()));
  served->flavor = flavor_constant(call.flavor);
  show_name_to_host(handle, *window);
  served->window = std::move(window);
  if (call.allocates()) {
    std::memcpy(call.base_out, static_cast<const void*>(&served->base), sizeof served->base);
  }
  adapter.windows.add(handle, std::move(served));
  *call.handle_out = handle;
}

// Open MPI takes any unit for a shared window, whose programs mostly load and store.
MPI_Aint unit_in_force(const Creation& call) {
  return call.flavor == Flavor::shared ? std::max<MPI_Aint>(call.displacement_unit, 1)
                                       : call.displacement_unit;
}

// Fails on every rank or on none.
Status create_in_team(const Creation& call, const std::shared_ptr<core::Team>& team,
                      core::InfoEntries info, const Status& refusal) {
  if (!call.allocates()) drop_bad_alignment(info);
  core::WindowRequest request{.flavor = call.flavor,
                              .base = call.base,
                              .bytes = static_cast<std::uint64_t>(std::max<MPI_Aint>(call.size, 0)),
                              .displacement_unit = unit_in_force(call),
                              .info = std::move(info),
                              .refusal = refusal,
                              .tolerated = tolerated_violations(),
                              .door = core::FrontDoor::mpi};
  request.refusal.keep_first(check_arguments(call));
  ScopedStandIn stand_in(call.comm);
  request.refusal.keep_first(stand_in.status());
  PLUMB_LET(window, core::Window::create(adapter.runtime(), team, request));
  if (window->needs_messages())
    PLUMB_TRY(adapter.host_waits.agree_on_collectives(call.comm, *team));
  if (call.displacement_unit < 1) window->note(core::Violation::odd_argument);
  publish(call, stand_in.keep(), std::move(window));
  return {};
}

Result<Server> try_to_serve(const Creation& call) {
  int ranks = 0;
  PLUMB_TRY(PLUMB_HOST(Comm_size).checked(call.comm, &ranks));
  const core::Headroom headroom(ranks);
  const Result<core::InfoEntries> read = read_info(call.info);
  const core::InfoEntries info = read.ok() ? *read : core::InfoEntries();
  const Stance stance = stance_on(info);

  std::shared_ptr<core::Team> team = adapter.teams.find(call.comm);
  if (team == nullptr) {
    if (const auto absence = adapter.presence.absence_in(call.comm)) {
      return adapter.fallback.without_rank(*absence, stance.serve);
    }
    const auto joined = adapter.teams.join(call.comm, adapter.runtime(), stance.obstacle);
    if (!joined.ok()) {
      return adapter.fallback.after_failure(call.comm, nullptr, stance, joined.status());
    }
    team = *joined;
  }
  Status refusal = stance.obstacle;
  refusal.keep_first(read.status());
  refusal.keep_first(headroom.status());
  const Status created = create_in_team(call, team, info, refusal);
  if (created.ok()) return Server::plumb;
  return adapter.fallback.after_failure(call.comm, team.get(), stance, created);
}

template <class Host, class... Arguments>
int create_window(const Creation& call, Host host, Arguments... arguments) {
  core::program_call.name = Host::name().data();
  adapter.arrange_exit_report();
  if (is_switched_off(call.info)) return host(arguments...);
  int is_inter = 0;
  if (const int code = PLUMB_HOST(Comm_test_inter)(call.comm, &is_inter); code != MPI_SUCCESS) {
    return code;
  }
  if (is_inter != 0) {
    const Status refusal = fail(Code::argument, "a window needs an intra-communicator");
    return raise_on_comm(call.comm, Host::name(), {MPI_ERR_COMM, refusal});
  }
  const Result<Server> server = guarded([&] { return try_to_serve(call); });
  if (server.ok()) return *server == Server::host ? host(arguments...) : MPI_SUCCESS;

  if (call.handle_out != nullptr) *call.handle_out = MPI_WIN_NULL;
  MpiResult failure = server.status();
  if (call.flavor == Flavor::shared && failure.status.code() == Code::flavor) {
    failure.error_class = MPI_ERR_RMA_SHARED;
  }
  return raise_on_comm(call.comm, Host::name(), failure);
}

template <class Host, class Unit>
int create_over(Host host, void* base, MPI_Aint size, Unit unit, MPI_Info info, MPI_Comm comm,
                MPI_Win* win) {
  const Creation call{.flavor = Flavor::created,
                      .base = base,
                      .size = size,
                      .displacement_unit = unit,
                      .info = info,
                      .comm = comm,
                      .handle_out = win};
  return create_window(call, host, base, size, unit, info, comm, win);
}

template <class Host, class Unit>
int allocate_as(Flavor flavor, Host host, MPI_Aint size, Unit unit, MPI_Info info, MPI_Comm comm,
                void* base, MPI_Win* win) {
  const Creation call{.flavor = flavor,
                      .size = size,
                      .displacement_unit = unit,
                      .info = info,
                      .comm = comm,
                      .base_out = base,
                      .handle_out = win};
  return create_window(call, host, size, unit, info, comm, base, win);
}

// The attributes' callbacks may still ask a closed window for its base, and free that memory.
int release_closed(MPI_Win* win) {
  MPI_Win handle = *win;
  const int code = delete_attributes(handle, *adapter.windows.record(handle));
  PLUMB_HOST(Group_free)(&adapter.windows.remove(handle)->group);
  adapter.stand_ins.release(handle, code == MPI_SUCCESS);
  *win = MPI_WIN_NULL;
  return code;
}

}  // namespace

PLUMB_ENTRY(Win_create, void* base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm,
            MPI_Win* win) {
  note_call_site();
  return create_over(PLUMB_HOST(Win_create), base, size, unit, info, comm, win);
}

PLUMB_ENTRY(Win_allocate, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void* base,
            MPI_Win* win) {
  note_call_site();
  return allocate_as(Flavor::allocated, PLUMB_HOST(Win_allocate), size, unit, info, comm, base,
                     win);
}

PLUMB_ENTRY(Win_allocate_shared, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void* base,
            MPI_Win* win) {
  note_call_site();
  return allocate_as(Flavor::shared, PLUMB_HOST(Win_allocate_shared), size, unit, info, comm, base,
                     win);
}

#if MPI_VERSION >= 4

PLUMB_ENTRY(Win_create_c, void* base, MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm,
            MPI_Win* win) {
  note_call_site();
  return create_over(PLUMB_HOST(Win_create_c), base, size, unit, info, comm, win);
}

PLUMB_ENTRY(Win_allocate_c, MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, void* base,
            MPI_Win* win) {
  note_call_site();
  return allocate_as(Flavor::allocated, PLUMB_HOST(Win_allocate_c), size, unit, info, comm, base,
                     win);
}

PLUMB_ENTRY(Win_allocate_shared_c, MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm,
            void* base, MPI_Win* win) {
  note_call_site();
  return allocate_as(Flavor::shared, PLUMB_HOST(Win_allocate_shared_c), size, unit, info, comm,
                     base, win);
}

#endif

PLUMB_ENTRY(Win_create_dynamic, MPI_Info info, MPI_Comm comm, MPI_Win* win) {
  const Creation call{.flavor = Flavor::dynamic, .info = info, .comm = comm, .handle_out = win};
  note_call_site();
  return create_window(call, PLUMB_HOST(Win_create_dynamic), info, comm, win);
}

PLUMB_ENTRY(Win_free, MPI_Win* win) {
  if (win == nullptr) return PLUMB_HOST(Win_free)(win);
  bool closed = false;
  const auto body = [&closed](core::Window& window) -> Status {
    Status finished = adapter.requests.complete_all_of(window);
    PLUMB_TRY(window.close());
    closed = true;
    return finished;
  };
  note_call_site();
  const int code = serve(*win, body, PLUMB_HOST(Win_free), win);
  const int released = closed ? release_closed(win) : MPI_SUCCESS;
  return code != MPI_SUCCESS ? code : released;
}

}  // namespace plumb::mpi
