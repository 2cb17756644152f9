#include "diagnosis/exit_report.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <mutex>
#include <new>

#include "base/counters.hpp"
#include "base/report.hpp"
#include "base/settings.hpp"
#include "diagnosis/audit.hpp"
#include "diagnosis/hang/hang_reporter.hpp"
#include "diagnosis/profile/ledger.hpp"
#include "diagnosis/profile/publish.hpp"

namespace plumb::core {
namespace {

std::atomic<pid_t> reporting_process = 0;
int reporting_rank = 0;

// A destructor of the module runs after the program's exit handlers, so their calls count too.
[[gnu::destructor]] void write_exit_report() {
  // A forked child has a copy of the counts, which are not its own.
  // Acquire: pairs with the release in report_at_exit().
  if (reporting_process.load(std::memory_order_acquire) != ::getpid()) return;
  try {
    if (settings()->audit) {
      for (const std::string& line : audit_lines(reporting_rank)) report_line(line);
    }
    if (settings()->profile && Ledger::of_process().has_windows()) {
      publish(Ledger::of_process().take(reporting_rank, 1, false), reporting_rank);
    }
    if (settings()->stats) report_line(statistics_line(reporting_rank));
  } catch (const std::bad_alloc&) {
    // Losing the report is better than changing the program's exit status.
  }
}

void watch_waits() {
  static constinit WaitWatch watch;
  watch.limit = settings()->hang_report;
  watch.report = [](const OverdueWait& wait) { report_overdue(reporting_rank, wait); };
  wait_watch.store(&watch, std::memory_order_release);
}

}  // namespace

void report_at_exit(int rank) {
  static std::once_flag first_call;
  std::call_once(first_call, [&] {
    if (!settings().ok()) return;
    reporting_rank = rank;
    if (settings()->profile || settings()->hang_report) watch_waits();
    // Release: publishes the rank to the acquire in write_exit_report().
    reporting_process.store(::getpid(), std::memory_order_release);
  });
}

// Ranks that do not profile pass on what the others have, so they may disagree about the setting.
Status end_job(Team& world) {
  std::array<std::uint64_t, 1> is_off{settings()->profile ? 0U : 1U};
  PLUMB_TRY(world.agree_on_least({}, is_off));
  if (is_off[0] != 0) return {};
  Profile profile;
  if (settings()->profile) profile = Ledger::of_process().take(world.rank(), world.size(), true);
  Status merged;
  PLUMB_TRY(world.reduce([&] { return profile.encode(); },
                         [&](int /*rank*/, ConstBytes theirs) {
                           merged.keep_first(profile.merge(theirs));
                           return Status();
                         }));
  // Nobody leaves while its part is on the way.
  PLUMB_TRY(world.agree(merged));
  if (world.rank() == 0) publish(profile);
  return {};
}

}  // namespace plumb::core
