#include "diagnosis/audit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

namespace plumb::core {
namespace {

struct Tally {
  std::uint64_t calls = 0;
  std::uint64_t bytes_bounced = 0;
  Alignment worst = Alignment::found_in(0);
};

// The call site and the operation; then the buffer, the element and the alignment needed, or the
// two elements.
using MisalignmentKey =
    std::tuple<PlaceId, std::string_view, std::string_view, std::string_view, std::uint64_t>;
using MismatchKey = std::tuple<PlaceId, std::string_view, std::string_view, std::string_view>;

struct AuditBook {
  std::mutex mutex;
  std::map<MisalignmentKey, Tally> misalignments;
  std::map<MismatchKey, Tally> mismatches;
};

// Never destroyed: the report is written after static objects are gone.
AuditBook& audit_book() {
  static auto& book = *new AuditBook;
  return book;
}

// The address, for addr2line, and the line where it is known.
std::string full_text_of(PlaceId place) {
  const std::string code = code_of(place);
  const std::string text = text_of(place);
  return code.empty() || code == text ? text : fmt::format("{}, {}", code, text);
}

template <class Key>
void tally_call(std::map<Key, Tally>& tallies, const Key& key, Alignment found = {},
                std::uint64_t bytes_bounced = 0) {
  const std::lock_guard lock(audit_book().mutex);
  Tally& tally = tallies[key];
  ++tally.calls;
  tally.bytes_bounced += bytes_bounced;
  tally.worst = std::min(tally.worst, found);
}

std::string calls_in(const Tally& tally) {
  return fmt::format("{} call{}", tally.calls, tally.calls == 1 ? "" : "s");
}

std::string finding_text(const MisalignmentKey& key, const Tally& tally) {
  const auto& [site, operation, buffer, element, needed] = key;
  const std::string remedy =
      buffer == "target"
          ? fmt::format("make the window's base and the displacement multiples of {} bytes", needed)
          : fmt::format("align the buffer to {} bytes, with alignas or an aligned allocation",
                        needed);
  return fmt::format("{} at {}: {} ({}) is aligned to {}, needs {}; {}, {} bytes bounced; {}",
                     operation, full_text_of(site), buffer, element, tally.worst.bytes(), needed,
                     calls_in(tally), tally.bytes_bounced, remedy);
}

std::string finding_text(const MismatchKey& key, const Tally& tally) {
  const auto& [site, operation, origin, target] = key;
  return fmt::format(
      "{} at {}: origin is {} but target is {}; {}; bytes are copied, not converted, so name the "
      "same type at both ends",
      operation, full_text_of(site), origin, target, calls_in(tally));
}

}  // namespace

void audit(const Misalignment& finding) {
  tally_call(audit_book().misalignments,
             {finding.call_site, finding.operation, finding.buffer, finding.element,
              finding.needed.bytes()},
             finding.found, finding.bytes_bounced);
}

void audit(const TypeMismatch& finding) {
  tally_call(audit_book().mismatches, {finding.call_site, finding.operation, finding.origin_element,
                                       finding.target_element});
}

std::vector<std::string> audit_lines(int rank) {
  AuditBook& book = audit_book();
  const std::lock_guard lock(book.mutex);
  std::multimap<std::uint64_t, std::string, std::greater<>> by_calls;
  for (const auto& [key, tally] : book.misalignments) {
    by_calls.emplace(tally.calls, finding_text(key, tally));
  }
  for (const auto& [key, tally] : book.mismatches) {
    by_calls.emplace(tally.calls, finding_text(key, tally));
  }
  std::vector<std::string> lines;
  lines.reserve(by_calls.size());
  for (const auto& [calls, text] : by_calls) {
    lines.push_back(fmt::format("plumb audit: rank {}: {}", rank, text));
  }
  return lines;
}

}  // namespace plumb::core
