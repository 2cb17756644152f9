#include "memory/move_outcome.hpp"

#include "base/counters.hpp"

namespace plumb::core {
namespace {

struct OutcomeRow {
  std::string_view explanation;
  Event event;
};

// From MoveOutcome::moved on.
constexpr std::array<OutcomeRow, 9> kOutcomeRows{{
    {"it was moved to shared memory", Event::moved},
    {"no other rank on the node could map it", Event::unmoved_no_peer},
    {"it lies on a thread's stack, or on a page with a thread's state", Event::unmoved_stack},
    {"it lies in a file's mapping, in the program's initialised data, in hugetlbfs or in memory "
     "that is shared already",
     Event::unmoved_file},
    {"it is not all mapped for reading and writing alone", Event::unmoved_inaccessible},
    {"it shares a page with a window that was not moved, or with a transfer under way",
     Event::unmoved_in_use},
    {"the process has an RDMA device or a GPU open, or has pinned pages", Event::unmoved_device},
    {"userfaultfd cannot write-protect it", Event::unmoved_no_protection},
    {"the process is short of memory, mappings or descriptors, or `ulimit -f` is set",
     Event::unmoved_no_resources},
}};

const OutcomeRow& row_of(MoveOutcome outcome) {
  return kOutcomeRows.at(static_cast<std::size_t>(outcome) -
                         static_cast<std::size_t>(MoveOutcome::moved));
}

}  // namespace

std::string_view explain(MoveOutcome outcome) {
  if (outcome == MoveOutcome::not_asked) return "plumb_map_own_memory is off";
  if (outcome == MoveOutcome::allocated) return "plumb allocated it in shared memory";
  return row_of(outcome).explanation;
}

void count_outcome(MoveOutcome outcome) {
  if (outcome >= MoveOutcome::moved) Counters::mine().count(row_of(outcome).event);
  if (is_refusal(outcome)) Counters::mine().count(Event::unmoved);
}

}  // namespace plumb::core
