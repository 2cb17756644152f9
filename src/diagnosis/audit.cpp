#include "diagnosis/audit.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

namespace plumb::core {
namespace {

struct Tally {
  std::string place;
  std::uint64_t calls = 0;
  std::uint64_t bytes_bounced = 0;
  Alignment worst = Alignment::found_in(0);
};

// The call site and the operation; then the buffer, the element and the alignment needed, or the
// two elements.
using MisalignmentKey =
    std::tuple<std::uintptr_t, std::string_view, std::string_view, std::string_view, std::uint64_t>;
using MismatchKey =
    std::tuple<std::uintptr_t, std::string_view, std::string_view, std::string_view>;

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

std::string program_path() {
  std::array<char, PATH_MAX> path{};
  return ::readlink("/proc/self/exe", path.data(), path.size() - 1) > 0 ? path.data()
                                                                        : program_invocation_name;
}

std::string demangled(const char* symbol) {
  if (!std::string_view(symbol).starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

// "module+0xoffset", for addr2line, and the function if the module exports its name.
std::string place_of(const void* return_address) {
  // The byte before it is part of the call; the return address may belong to the next line.
  const void* call = displaced(return_address, -1);
  Dl_info symbol{};
  void* found = nullptr;
  if (::dladdr1(call, &symbol, &found, RTLD_DL_LINKMAP) == 0) {
    return fmt::format("{}", return_address);  // Code made at run time.
  }
  // l_addr is the distance from the addresses in the file, so it is 0 without PIE.
  const auto& module = *static_cast<const link_map*>(found);
  std::string place = fmt::format("{}+{:#x}", *module.l_name != 0 ? module.l_name : program_path(),
                                  address_of(call) - module.l_addr);
  if (symbol.dli_sname != nullptr) place += fmt::format(" ({})", demangled(symbol.dli_sname));
  return place;
}

template <class Key>
void tally_call(std::map<Key, Tally>& tallies, const Key& key, Alignment found = {},
                std::uint64_t bytes_bounced = 0) {
  std::unique_lock lock(audit_book().mutex);
  if (!tallies.contains(key)) {
    // Now, since the module may be unloaded before the report. Unlocked, since the loader's lock
    // may belong to a thread that is calling plumb from a constructor.
    lock.unlock();
    Tally first{.place = place_of(pointer_to(std::get<0>(key)))};
    lock.lock();
    tallies.emplace(key, std::move(first));
  }
  Tally& tally = tallies.at(key);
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
                     operation, tally.place, buffer, element, tally.worst.bytes(), needed,
                     calls_in(tally), tally.bytes_bounced, remedy);
}

std::string finding_text(const MismatchKey& key, const Tally& tally) {
  const auto& [site, operation, origin, target] = key;
  return fmt::format(
      "{} at {}: origin is {} but target is {}; {}; bytes are copied, not converted, so name the "
      "same type at both ends",
      operation, tally.place, origin, target, calls_in(tally));
}

}  // namespace

void audit(const Misalignment& finding) {
  tally_call(audit_book().misalignments,
             {address_of(finding.call_site), finding.operation, finding.buffer, finding.element,
              finding.needed.bytes()},
             finding.found, finding.bytes_bounced);
}

void audit(const TypeMismatch& finding) {
  tally_call(audit_book().mismatches, {address_of(finding.call_site), finding.operation,
                                       finding.origin_element, finding.target_element});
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
