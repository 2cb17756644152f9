#include "diagnosis/exit_report.hpp"

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <new>

#include "base/counters.hpp"
#include "base/report.hpp"
#include "base/settings.hpp"
#include "diagnosis/audit.hpp"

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
    if (settings()->stats) report_line(statistics_line(reporting_rank));
  } catch (const std::bad_alloc&) {
    // Losing the report is better than changing the program's exit status.
  }
}

}  // namespace

void report_at_exit(int rank) {
  static std::once_flag first_call;
  std::call_once(first_call, [&] {
    if (!settings().ok()) return;
    reporting_rank = rank;
    // Release: publishes the rank to the acquire in write_exit_report().
    reporting_process.store(::getpid(), std::memory_order_release);
  });
}

Status end_job(Team& world) { return world.barrier(); }

}  // namespace plumb::core
