#include "diagnosis/check/conflicts.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "base/status.hpp"

namespace plumb::core::race {
namespace {

constexpr std::size_t kMostCells = 1 << 18;
constexpr std::int64_t kMostBlocks = 1 << 22;
constexpr std::int64_t kMostExplainingSteps = 1 << 24;
constexpr std::int64_t kBytesTriedOfChange = 64;

// An access as one range of bytes sees it.
struct Visit {
  const AccessRecord* record;
  std::int64_t grid;  // Of an atomic: where its elements start, modulo their size.

  // A later visit of the same kind stands for an earlier one.
  auto kind() const {
    return std::tuple(record->origin, record->place, record->deed, record->verb, record->op,
                      record->element, record->hold, record->no_check, grid);
  }
};

struct Range {
  std::int64_t from;
  std::int64_t to;
};

bool is_reduction(const AccessRecord& record) {
  return record.verb != Verb::compare_and_swap && record.op != Op::no_op &&
         record.op != Op::replace;
}

// Empty if the two atomics may meet.
std::string_view mismatch_of(const Visit& one, const Visit& other, const TargetRules& rules) {
  const AccessRecord& a = *one.record;
  const AccessRecord& b = *other.record;
  if (a.is_retyped || b.is_retyped) return {};
  if (a.element != b.element) return "their element types differ";
  if (one.grid != other.grid) return "their elements overlap only in part";
  if (a.origin == b.origin || a.op == b.op) return {};
  if (rules.same_op) return "their operations differ, against accumulate_ops=same_op";
  if (!rules.mixes_reductions && is_reduction(a) && is_reduction(b)) {
    return "their operations differ, against accumulate_ops=same_op_no_op";
  }
  return {};
}

bool locks_exclude(const AccessRecord& a, const AccessRecord& b) {
  return a.origin != b.origin && a.hold != Hold::none && b.hold != Hold::none &&
         (a.hold == Hold::exclusive || b.hold == Hold::exclusive);
}

// The rule that the two break if nothing orders them.
std::optional<Rule> rule_between(const Visit& one, const Visit& other, const TargetRules& rules) {
  const AccessRecord& a = *one.record;
  const AccessRecord& b = *other.record;
  if (a.deed == Deed::lock || b.deed == Deed::lock) {
    const bool clash = a.deed == b.deed && locks_exclude(a, b) && (a.no_check || b.no_check);
    return clash ? std::optional(Rule::false_assertion) : std::nullopt;
  }
  if (a.deed != Deed::operation && b.deed != Deed::operation) return std::nullopt;
  const bool writes = a.is_remote_write() || b.is_remote_write();
  if (a.deed == Deed::no_put || b.deed == Deed::no_put) {
    return writes && (a.is_active || b.is_active) ? std::optional(Rule::false_assertion)
                                                  : std::nullopt;
  }
  if (locks_exclude(a, b) && !a.no_check && !b.no_check) return std::nullopt;
  if (!writes && a.deed != Deed::change && b.deed != Deed::change) return std::nullopt;
  if (a.is_own() || b.is_own()) return Rule::local_race;
  if (!a.is_atomic() || !b.is_atomic()) return Rule::remote_race;
  if (mismatch_of(one, other, rules).empty()) return std::nullopt;
  return Rule::accumulate_mismatch;
}

std::string action_in(const AccessRecord& record) {
  const std::string_view assertion = record.no_check ? " with MPI_MODE_NOCHECK" : "";
  switch (record.deed) {
    case Deed::touch:
      return "load or store";
    case Deed::change:
      return "store";
    case Deed::no_put:
      return "MPI_MODE_NOPUT";
    case Deed::lock:
      return fmt::format("{} lock{}", record.hold == Hold::shared ? "shared" : "exclusive",
                         assertion);
    case Deed::post:
      return fmt::format("post{}", assertion);
    case Deed::start:
      return fmt::format("start{}", assertion);
    case Deed::operation:
      break;
  }
  if (!record.is_atomic()) return action_of(record.verb);
  const std::string_view element = info_of(record.element).name;
  if (record.verb == Verb::compare_and_swap) {
    return fmt::format("{} ({})", action_of(record.verb), element);
  }
  return fmt::format("{} ({}, {})", action_of(record.verb), core::name_of(record.op), element);
}

Party party_of(const AccessRecord& record) {
  return {record.origin, record.place, action_in(record), record.is_before_place};
}

// `a` has begun first.
std::string remedy_for(const AccessRecord& a, const AccessRecord& b) {
  if (a.is_active || b.is_active) {
    return "put them in different epochs: call MPI_Win_fence between them, or MPI_Win_complete and "
           "MPI_Win_wait";
  }
  if (a.origin == b.origin) {
    return "call MPI_Win_flush between them; a local flush or a request does not complete a write "
           "at its target";
  }
  if (a.deed == Deed::operation && a.begin.phase < b.begin.phase) {
    return fmt::format(
        "call MPI_Win_flush or MPI_Win_unlock after the {}, before rank {} synchronises with the "
        "others; a local flush does not complete a write at its target",
        action_of(a.verb), a.origin);
  }
  return "complete the first with MPI_Win_flush and then order the ranks, as by MPI_Barrier or a "
         "message; or hold an exclusive MPI_Win_lock around each";
}

// Sweeps the accesses over a shadow of the target's memory: disjoint cells, each with the latest
// visit of every kind.
class Judge {
 public:
  Judge(std::span<const AccessRecord> records, const TargetRules& rules, HappensBefore& order)
      : records_(records), rules_(rules), order_(order) {}

  Verdict run() {
    for (const AccessRecord& record : records_) {
      if (record.only_explains) continue;
      if (record.deed == Deed::post || record.deed == Deed::start) {
        match_exposure(record);
      } else if (record.deed != Deed::change || rules_.has_every_operation) {
        check_promises(record);
        sweep(record);
      }
    }
    return std::move(verdict_);
  }

 private:
  struct Cell {
    std::int64_t end;
    std::vector<Visit> visits;
  };
  using Shadow = std::map<std::int64_t, Cell>;
  using Pair = std::tuple<Rule, int, PlaceId, int, PlaceId>;

  void sweep(const AccessRecord& record) {
    const ElementInfo& element = info_of(record.element);
    const std::int64_t size = record.is_atomic() && !element.padded ? element.size : 1;
    settled_.clear();
    for (const Run& run : record.runs) {
      for (std::uint64_t block = 0; block < run.count; ++block) {
        if (++blocks_ > kMostBlocks) {
          verdict_.is_partial = true;
          return;
        }
        if (shadow_.size() > kMostCells) {
          verdict_.is_partial = true;
          shadow_.clear();
        }
        const std::int64_t from = wrapping_step(run.offset, block, run.stride);
        visit({&record, from % size}, {from, wrapping_add(from, run.block)});
      }
    }
  }

  // Returns the first cell that starts at `offset` or later; none then spans it.
  Shadow::iterator split(std::int64_t offset) {
    const auto next = shadow_.lower_bound(offset);
    if (next == shadow_.begin()) return next;
    Cell& before = std::prev(next)->second;
    if (before.end <= offset) return next;
    const auto made = shadow_.emplace_hint(next, offset, before);
    before.end = offset;
    return made;
  }

  void visit(const Visit& now, Range range) {
    split(range.to);
    auto cell = split(range.from);
    for (std::int64_t at = range.from; at < range.to; at = (cell++)->second.end) {
      if (cell == shadow_.end() || cell->first > at) {
        const std::int64_t end = cell == shadow_.end() ? range.to : std::min(cell->first, range.to);
        cell = shadow_.emplace_hint(cell, at, Cell{end, {}});
      }
      ++blocks_;
      std::vector<Visit>& visits = cell->second.visits;
      for (const Visit& earlier : visits) compare(earlier, now, {at, cell->second.end});
      std::erase_if(visits, [&](const Visit& earlier) { return earlier.kind() == now.kind(); });
      visits.push_back(now);
    }
  }

  void compare(const Visit& earlier, const Visit& now, Range range) {
    const AccessRecord& a = *earlier.record;
    const AccessRecord& b = *now.record;
    if (&a == &b) return note_self_overlap(a, range);
    const std::optional<Rule> rule = rule_between(earlier, now, rules_);
    if (!rule || order_.plainly_precedes(a, b) || order_.plainly_precedes(b, a)) return;
    const Pair pair(*rule, a.origin, a.place, b.origin, b.place);
    if (const auto known = found_.find(pair); known != found_.end()) {
      Finding& finding = verdict_.findings[known->second];
      if (settled_.contains(&a) && finding.to == range.from) finding.to = range.to;
      return;
    }
    if (settled_.contains(&a)) return;
    if ((a.deed == Deed::change && !is_store(a, range, &b)) ||
        (b.deed == Deed::change && !is_store(b, range, &a))) {
      return;
    }
    settled_.insert(&a);
    if (order_.precedes(a, b) || order_.precedes(b, a) || is_polling(a, b) || is_polling(b, a)) {
      return;
    }
    report(pair, describe(*rule, earlier, now), range);
  }

  // MPI lets a target poll a flag with loads and MPI_Win_sync, or spin on an atomic one.
  bool is_polling(const AccessRecord& own, const AccessRecord& write) {
    return (own.is_polled || (own.is_spun_on && write.is_atomic())) && write.is_remote_write() &&
           !write.is_active && write.runs.size() == 1 && write.runs[0].bytes() <= kLongestFlag &&
           !order_.begins_before(write, own);
  }

  bool explains(const AccessRecord& write, const AccessRecord& change, std::int64_t offset) const {
    if (!write.is_remote_write() || write.earliest > change.latest + order_.slack() ||
        write.latest < change.earliest - order_.slack() || !covers(write.runs, offset)) {
      return false;
    }
    const std::int64_t written = offset - write.runs[0].offset;
    const std::int64_t seen = offset - change.runs[0].offset;
    return write.data.empty() || written >= std::ssize(write.data) ||
           seen >= std::ssize(change.data) || write.data[written] == change.data[seen];
  }

  // Whether no operation explains some byte of `range`. The `likely` one is tried first.
  bool is_store(const AccessRecord& change, Range range, const AccessRecord* likely) {
    const std::int64_t end = std::min(range.to, range.from + kBytesTriedOfChange);
    for (std::int64_t offset = range.from; offset < end; ++offset) {
      if (explains(*likely, change, offset)) continue;
      if ((explaining_steps_ += std::ssize(records_)) > kMostExplainingSteps) return false;
      const auto write = std::find_if(records_.begin(), records_.end(), [&](const auto& record) {
        return explains(record, change, offset);
      });
      if (write == records_.end()) return true;
      likely = &*write;
    }
    return false;
  }

  Finding describe(Rule rule, const Visit& earlier, const Visit& now) const {
    const AccessRecord& a = *earlier.record;
    const AccessRecord& b = *now.record;
    Finding finding{.rule = rule,
                    .first = party_of(a),
                    .second = party_of(b),
                    .problem = "they conflict, and nothing orders them",
                    .remedy = remedy_for(a, b),
                    .owner = a.target};
    if (rule == Rule::accumulate_mismatch) {
      finding.problem =
          fmt::format("{}, and nothing orders them", mismatch_of(earlier, now, rules_));
      finding.remedy = "use one type and operation on the same elements, or " + finding.remedy;
    } else if (a.deed == Deed::lock) {
      finding.problem = "the two locks can be held at once";
      finding.remedy = "call MPI_Win_lock without MPI_MODE_NOCHECK";
    } else if (rule == Rule::false_assertion) {
      finding.problem = "the window is written in that epoch";
      finding.remedy = "call MPI_Win_fence or MPI_Win_post without MPI_MODE_NOPUT";
    }
    return finding;
  }

  void note_self_overlap(const AccessRecord& record, Range range) {
    if (!record.is_remote_write()) return;
    report({Rule::remote_race, record.origin, record.place, kAny, 0},
           {.rule = Rule::remote_race,
            .first = party_of(record),
            .problem = "its layout at the target has these bytes twice",
            .remedy = "use a layout whose blocks do not overlap",
            .owner = record.target},
           range);
  }

  void check_promises(const AccessRecord& record) {
    if (record.deed == Deed::lock && rules_.no_locks) {
      report({Rule::false_hint, record.origin, record.place, kAny, 0},
             {.rule = Rule::false_hint,
              .first = party_of(record),
              .problem = fmt::format("rank {} has promised no_locks", record.target),
              .remedy = "drop the info key no_locks, or use MPI_Win_fence"});
    }
    if (!record.is_denied) return;
    for (const Run& run : record.runs) {
      for (std::uint64_t block = 0; block < run.count; ++block) {
        const std::int64_t from = wrapping_step(run.offset, block, run.stride);
        const Range range{from, wrapping_add(from, run.block)};
        if (is_store(record, range, &record)) return report_denied_store(record, range);
      }
    }
  }

  void report_denied_store(const AccessRecord& record, Range range) {
    report({Rule::false_assertion, record.origin, record.place, record.origin, record.denial},
           {.rule = Rule::false_assertion,
            .first = party_of(record),
            .second = {record.origin, record.denial, "MPI_MODE_NOSTORE"},
            .problem = "the window has been stored to since the last synchronisation",
            .remedy = "call MPI_Win_fence or MPI_Win_post without MPI_MODE_NOSTORE",
            .owner = record.target},
           range);
  }

  // Each of the two records has the rank that starts as the offset of its one run.
  void match_exposure(const AccessRecord& record) {
    const std::int64_t starter = record.runs[0].offset;
    const auto [entry, is_first] = exposures_.try_emplace({starter, record.serial}, &record);
    if (is_first) return;
    const AccessRecord& start = record.deed == Deed::start ? record : *entry->second;
    AccessRecord post = record.deed == Deed::post ? record : *entry->second;
    post.end = post.begin;
    const bool agree = post.no_check == start.no_check;
    if (agree && (!start.no_check || order_.precedes(post, start))) return;
    report({Rule::false_assertion, post.origin, post.place, start.origin, start.place},
           {.rule = Rule::false_assertion,
            .first = party_of(post),
            .second = party_of(start),
            .problem = agree ? "nothing orders the post before the start"
                             : "only one of the two has MPI_MODE_NOCHECK",
            .remedy = "call MPI_Win_post and MPI_Win_start without MPI_MODE_NOCHECK, or both with "
                      "it and MPI_Barrier between them"});
  }

  void report(const Pair& pair, Finding finding, Range range = {}) {
    if (!found_.try_emplace(pair, verdict_.findings.size()).second) return;
    if (range.from >= 0) std::tie(finding.from, finding.to) = std::pair(range.from, range.to);
    verdict_.findings.push_back(std::move(finding));
  }

  std::span<const AccessRecord> records_;
  const TargetRules& rules_;
  HappensBefore& order_;
  Shadow shadow_;
  std::set<const AccessRecord*> settled_;  // Judged against the access that is being swept.
  std::map<Pair, std::size_t> found_;
  std::map<std::pair<std::int64_t, std::int64_t>, const AccessRecord*> exposures_;
  std::int64_t blocks_ = 0;
  std::int64_t explaining_steps_ = 0;
  Verdict verdict_;
};

}  // namespace

Verdict find_conflicts(std::span<const AccessRecord> records, const TargetRules& rules,
                       HappensBefore& order) {
  return Judge(records, rules, order).run();
}

}  // namespace plumb::core::race
