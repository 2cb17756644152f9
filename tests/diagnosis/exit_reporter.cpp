// Counts one put, one get in an exit handler and one misalignment, and forks a child that exits.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "base/counters.hpp"
#include "base/program_call.hpp"
#include "diagnosis/audit.hpp"
#include "diagnosis/exit_report.hpp"

namespace plumb::core {
namespace {

[[gnu::noinline]] void misaligned_put() {
  Counters::mine().count(Counted::put, TransportId::shm);
  note_call_site();
  audit(Misalignment{current_place(), "put", "origin", "byte", Alignment(), Alignment::exactly<8>(),
                     24});
}

}  // namespace
}  // namespace plumb::core

int main() {
  using namespace plumb::core;
  std::atexit([] { Counters::mine().count(Counted::get, TransportId::tcp); });
  report_at_exit(7);
  report_at_exit(8);
  misaligned_put();  // The call site.
  if (::fork() == 0) return 0;
  ::wait(nullptr);
}
