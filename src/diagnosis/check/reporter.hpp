#pragma once

#include <span>
#include <string_view>

#include "diagnosis/check/finding.hpp"

// Where the checker's results go: standard error, the JSON file and the exit status. Thread-safe.

namespace plumb::core::race {

struct WindowIdentity {
  std::string name;
  PlaceId made_at = kUnknownPlace;
};

// Makes the JSON file, so that a job without findings has one too.
void begin_report(int job_rank);

// Every rank of a window takes note of its findings, whose places have their text, and one `writes`
// those whose pair of places is new.
void report_findings(std::span<const Finding> findings, const WindowIdentity& window, bool writes);

// Says "plumb: text", once in this process.
void notice(std::string_view text);

}  // namespace plumb::core::race
