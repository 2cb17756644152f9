#include "diagnosis/check/reporter.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>
#include <system_error>
#include <vector>

#include "base/report.hpp"
#include "base/settings.hpp"
#include "diagnosis/json.hpp"
#include "diagnosis/window_title.hpp"

namespace plumb::core::race {
namespace {

constexpr int kFailingStatus = 66;  // As ThreadSanitizer's.

struct ReportState {
  std::mutex mutex;
  pid_t owner = ::getpid();
  int job_rank = -1;
  std::set<std::pair<std::string, std::string>> pairs;
  std::set<std::string, std::less<>> notices;
  std::vector<JsonObject> written;
};

// Never destroyed, since a program may use windows in its exit handlers.
ReportState& report_state() {
  static auto* const kState = new ReportState;
  return *kState;
}

std::string sentence_of(const Party& party) {
  return fmt::format("{} by rank {} {} {}", party.action, party.rank,
                     party.is_before_place ? "before" : "at", party.where);
}

std::string line_of(const Finding& finding, const WindowIdentity& window) {
  std::string line = fmt::format("plumb check: {} in {}", name_of(finding.rule),
                                 window_title(window.name, text_of(window.made_at)));
  if (finding.from != finding.to) {
    line += fmt::format(", bytes {}-{} of {}rank {}", finding.from, finding.to - 1,
                        finding.rule == Rule::buffer_in_use ? "a buffer of " : "", finding.owner);
  }
  line += ": " + sentence_of(finding.first);
  if (!finding.second.action.empty()) line += " and " + sentence_of(finding.second);
  return fmt::format("{}: {}. To mend it, {}.", line, finding.problem, finding.remedy);
}

JsonObject json_of(const Finding& finding, const WindowIdentity& window) {
  std::vector<JsonObject> parties;
  for (const Party* party : {&finding.first, &finding.second}) {
    if (party->action.empty()) continue;
    parties.push_back(JsonObject()
                          .add("rank", party->rank)
                          .add("action", party->action)
                          .add("place", party->where)
                          .add("exact", !party->is_before_place));
  }
  JsonObject object;
  object.add("rule", name_of(finding.rule))
      .add("window", JsonObject().add("name", window.name).add("made_at", text_of(window.made_at)));
  if (finding.from != finding.to) {
    object.add("bytes", JsonObject()
                            .add("rank", finding.owner)
                            .add("offset", finding.from)
                            .add("length", finding.to - finding.from));
  }
  object.add("accesses", parties).add("problem", finding.problem).add("remedy", finding.remedy);
  return object;
}

// The whole file each time, so that it is valid however the job ends.
void write_json_file(const ReportState& state) {
  std::string path = settings()->check_json;
  if (path.empty()) return;
  if (state.job_rank != 0) path += fmt::format(".{}", state.job_rank);
  const std::string text = JsonObject().add("findings", state.written).text() + "\n";
  std::FILE* file = std::fopen(path.c_str(), "we");
  const bool is_written = file != nullptr && std::fputs(text.c_str(), file) >= 0;
  if (file != nullptr && std::fclose(file) == 0 && is_written) return;
  const std::string cause = std::generic_category().message(errno);
  warn_once(fmt::format("cannot write {} ({}); give PLUMB_CHECK_JSON a file that can be written",
                        json_string(path), cause));
}

// The C library lets an exit handler call exit: the remaining handlers run, and streams are
// flushed, which they would not be after _exit.
void end_report(int status, void* /*argument*/) {
  ReportState& state = report_state();
  if (state.owner != ::getpid()) return;
  std::unique_lock lock(state.mutex);
  if (const std::size_t count = state.written.size(); count != 0) {
    report_line(fmt::format("plumb: the checker has {} finding{}", count, count == 1 ? "" : "s"));
  }
  const bool fails = settings()->check_fails && !state.written.empty() && status == 0;
  lock.unlock();
  if (fails) std::exit(kFailingStatus);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

void begin_report(int job_rank) {
  ReportState& state = report_state();
  const std::lock_guard lock(state.mutex);
  if (state.job_rank >= 0) return;
  state.job_rank = job_rank;
  ::on_exit(end_report, nullptr);
  if (job_rank == 0) write_json_file(state);
}

void report_findings(std::span<const Finding> findings, const WindowIdentity& window, bool writes) {
  ReportState& state = report_state();
  const std::lock_guard lock(state.mutex);
  const std::size_t before = state.written.size();
  for (const Finding& finding : findings) {
    // One call can break several rules alone.
    const std::string& other =
        finding.second.action.empty() ? finding.problem : finding.second.where;
    if (!state.pairs.emplace(std::minmax(finding.first.where, other)).second || !writes) continue;
    report_line(valid_utf8(line_of(finding, window)));
    state.written.push_back(json_of(finding, window));
  }
  if (state.written.size() != before) write_json_file(state);
}

void notice(std::string_view text) {
  ReportState& state = report_state();
  const std::lock_guard lock(state.mutex);
  if (state.notices.emplace(text).second) report_line(fmt::format("plumb: {}", text));
}

}  // namespace plumb::core::race
