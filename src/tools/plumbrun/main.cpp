#include <fcntl.h>
#include <unistd.h>

#include <exception>

#include "base/report.hpp"
#include "tools/plumbrun/job.hpp"
#include "tools/plumbrun/plan.hpp"
#include "tools/plumbrun/processes.hpp"

namespace plumb::run {
namespace {

int refuse(int exit_status, std::string_view message) {
  core::report_line(fmt::format("plumbrun: {}", message));
  return exit_status;
}

// A closed stream's number would go to the first pipe or socket, and output with it.
bool open_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0 && ::open("/dev/null", O_RDWR) != stream) return false;
  }
  return true;
}

void print_plan(const Plan& plan, const Options& options) {
  int rank = 0;
  for (const Host& host : plan.placement) {
    for (int slot = 0; slot < host.slots; ++slot) fmt::print("rank {}: {}\n", rank++, host.name);
  }
  fmt::print("command: {}\n", shell_line(plan.handover.value_or(options.command)));
}

int launch(const Words& arguments) {
  if (!open_closed_streams()) return refuse(kFailed, "cannot open /dev/null");
  Options options;
  if (const auto exit_status = parse_options(arguments, options)) return *exit_status;
  const auto plan = make_plan(options);
  if (!plan.ok()) return refuse(kBadUsage, plan.status().message());
  if (options.dry_run) {
    print_plan(*plan, options);
    return 0;
  }
  if (!plan->handover) return run_job(options, total_slots(plan->placement));
  const StartFailure failure{.error = execute(*plan->handover)};
  return refuse(failure.exit_status(), failure.describe(plan->handover->front()));
}

}  // namespace
}  // namespace plumb::run

int main(int argc, char** argv) {
  try {
    return plumb::run::launch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    return plumb::run::refuse(plumb::run::kFailed, error.what());
  }
}
