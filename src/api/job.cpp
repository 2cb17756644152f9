// The life of the job and of its teams.

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>

#include "api/arguments.hpp"
#include "api/checked_collective.hpp"
#include "api/handles.hpp"
#include "base/counters.hpp"
#include "base/program_call.hpp"
#include "base/report.hpp"
#include "bootstrap/exchange.hpp"
#include "diagnosis/exit_report.hpp"
#include "memory/headroom.hpp"

using namespace plumb::core;
using namespace plumb::core::api;

namespace {

using TeamSlot = HandleTable<Team>::Reservation;

// What plumb_init() began. It has no destructor, so that exit handlers can finalize.
struct NativeJob {
  std::mutex mutex;  // Held throughout plumb_init() and plumb_finalize().
  bool finalized = false;
  // Atomic for plumb_abort() and plumb_team_free(), which must not wait for the mutex. The launcher
  // is never deleted, as another thread may be aborting through it.
  std::atomic<Exchange*> launcher{nullptr};
  std::atomic<std::uint64_t> world{0};
};
constinit NativeJob this_job;

Status check_team_output(const plumb_team* team, std::string_view name, const TeamSlot& slot) {
  PLUMB_TRY(check_pointer(team, name));
  return slot.status("team");
}

Status join_team(Exchange& exchange, const Headroom& headroom, plumb_team* team,
                 std::string_view name) {
  report_at_exit(exchange.rank());
  TeamSlot slot(team_table);
  const auto runtime = shared_runtime();
  PLUMB_LET(joined, runtime->join(exchange, headroom.status()));
  PLUMB_TRY(joined->agree(check_team_output(team, name, slot)));
  team->id = slot.fill(tied_to(runtime, std::move(joined)));
  return {};
}

template <class Query>
int team_figure(const char* call, plumb_team team, Query query) {
  int figure = -1;
  with(call, team, [&](Team& found) {
    figure = query(found);
    return Status();
  });
  return figure;
}

}  // namespace

plumb_status plumb_init(plumb_team* world) {
  return guarded(__func__, [&]() -> Status {
    const std::lock_guard lock(this_job.mutex);
    if (this_job.finalized || this_job.world != 0) {
      return fail(Code::sync, "it was called before, and a process joins its job only once");
    }
    if (this_job.launcher == nullptr) {
      PLUMB_LET(launcher, connect_to_launcher());
      this_job.launcher = launcher.release();
    }
    Exchange& launcher = *this_job.launcher;
    PLUMB_TRY(join_team(launcher, Headroom(launcher.size()), world, "world"));
    race::describe_job({.rank = launcher.rank(), .size = launcher.size()});
    this_job.world = world->id;
    return {};
  });
}

[[gnu::noinline]] plumb_status plumb_finalize() {
  note_call_site();
  return guarded(__func__, [&]() -> Status {
    const std::lock_guard lock(this_job.mutex);
    Team* world = team_table.find(this_job.world);
    if (world == nullptr) {
      return fail(Code::sync, "{}",
                  this_job.finalized ? "it was called before" : "plumb_init() must come first");
    }
    race::review_remaining_windows();
    // After the barrier no peer needs this rank's memory or its answers.
    const Status met = end_job(*world);
    this_job.finalized = true;
    this_job.world = 0;
    window_table.clear();
    team_table.clear();
    PLUMB_TRY(met);
    return this_job.launcher.load()->finish();
  });
}

void plumb_abort(int exit_status) {
  std::fflush(nullptr);
  await_reader(STDOUT_FILENO);
  await_reader(STDERR_FILENO);
  guarded(__func__, [&] {
    if (Exchange* launcher = this_job.launcher) launcher->abort(exit_status);
    return Status();
  });
  std::_Exit(exit_status);
}

plumb_status plumb_team_create(int rank, int size, plumb_all_gather_fn all_gather, void* context,
                               plumb_team* team) {
  return guarded(__func__, [&]() -> Status {
    if (all_gather == nullptr) return fail(Code::argument, "`all_gather` is NULL");
    PLUMB_TRY(check_rank(rank, size));
    // The program has another way to talk, and these ranks need not be the job's.
    race::note_unseen_order();
    if (race::job_size() == 0) race::describe_job({.rank = rank});
    const Headroom headroom(size);
    const auto exchange = exchange_over(rank, size, [&](ConstBytes mine, Bytes all) -> Status {
      const int returned = all_gather(mine.data(), all.data(), std::ssize(mine), context);
      if (returned != 0) return fail(Code::system, "`all_gather` returned {}", returned);
      return {};
    });
    return join_team(*exchange, headroom, team, "team");
  });
}

plumb_status plumb_team_split(plumb_team team, int color, int key, plumb_team* part) {
  return with(__func__, team, [&](Team& whole) -> Status {
    const CheckedCollective checked(whole);
    const Headroom headroom(whole.size());
    TeamSlot slot(team_table);
    Status ready = check_team_output(part, "part", slot);
    ready.keep_first(headroom.status());
    PLUMB_TRY(whole.agree(ready));
    PLUMB_LET(made, whole.split(color, key));
    part->id = made == nullptr ? 0 : slot.fill(tied_to(shared_runtime(), std::move(made)));
    return {};
  });
}

plumb_status plumb_team_free(plumb_team* team) {
  return guarded(__func__, [&]() -> Status {
    PLUMB_TRY(check_pointer(team, "team"));
    if (team->id == 0) return {};
    PLUMB_TRY(resolve(*team));
    if (team->id == this_job.world) {
      return fail(Code::argument, "the world is freed by plumb_finalize()");
    }
    team_table.erase(std::exchange(team->id, 0));
    return {};
  });
}

int plumb_team_rank(plumb_team team) {
  return team_figure(__func__, team, [](const Team& found) { return found.rank(); });
}

int plumb_team_size(plumb_team team) {
  return team_figure(__func__, team, [](const Team& found) { return found.size(); });
}

plumb_status plumb_team_transports(plumb_team team, int rank, char* text, int64_t capacity) {
  return with(__func__, team, [&](Team& found) -> Status {
    PLUMB_TRY(check_rank(rank, found.size()));
    const TransportSet joined = found.transports_to(rank);
    std::string names;
    for (std::size_t i = 0; i < kTransportCount; ++i) {
      if (joined[i]) names.append(names.empty() ? "" : ",").append(kTransportNames[i]);
    }
    return write_text(names, text, capacity);
  });
}
