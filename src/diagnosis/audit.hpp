#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/alignment.hpp"
#include "diagnosis/place.hpp"

// PLUMB_AUDIT: collects findings by call site, for the report at exit. Callers check the setting.
// All the views must outlive the process's exit handlers: pass literals or table entries.

namespace plumb::core {

struct Misalignment {
  PlaceId call_site;
  std::string_view operation;  // "put", "accumulate", ...
  std::string_view buffer;     // "origin", "result", "compare" or "target".
  std::string_view element;
  Alignment found;
  Alignment needed;
  std::uint64_t bytes_bounced;
};
void audit(const Misalignment& finding);

// A put or get whose two ends name different element types.
struct TypeMismatch {
  PlaceId call_site;
  std::string_view operation;
  std::string_view origin_element;
  std::string_view target_element;
};
void audit(const TypeMismatch& finding);

// A line for each call site and kind of finding so far, the most frequent first.
std::vector<std::string> audit_lines(int rank);

}  // namespace plumb::core
