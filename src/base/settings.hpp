#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/alignment.hpp"
#include "base/names.hpp"
#include "base/status.hpp"

namespace plumb::core {

enum class MisalignedAtomics : std::uint8_t { error, bounce };
enum class LockTiming : std::uint8_t { eager, deferred };

// Whether the MPI adapter serves a window: if it can, or else with an error, or not at all.
enum class Serve : std::uint8_t { automatic, always, never };

// What the PLUMB_ variables say.
struct Settings {
  Alignment alignment;  // At least default_alignment().
  MisalignedAtomics misaligned_atomics = MisalignedAtomics::error;
  TransportSet transports;        // Those allowed; `self` always is.
  bool transports_named = false;  // They were listed, not left to the default or a ^ list.
  Alignment copy_alignment;
  std::vector<std::string> tcp_interfaces;  // Names or subnets; empty for any.
  std::vector<std::string> plugin_path;     // Folders, searched before the installation's own.
  std::chrono::milliseconds timeout{};
  bool stats = false;
  bool audit = false;
  bool check = false;
  bool check_fails = false;
  std::string check_json;  // The files are empty if they are not wanted.
  bool profile = false;
  std::string profile_trace;
  std::string profile_picture;
  std::optional<std::chrono::milliseconds> hang_report;
};

// No NIC asks for more than a page, and bounce buffers are aligned for any transport.
inline constexpr Alignment kMaxCopyAlignment = Alignment::exactly<4 * kKiB>();

inline constexpr int kMostSignals = 1 << 20;

// 128 bytes or the cache line, whichever is larger.
Alignment default_alignment();

// Read from the environment at the first call.
const Result<Settings>& settings();

using InfoEntries = std::vector<std::pair<std::string, std::string>>;

// What the info keys of one window or allocation say, over the variables and the defaults.
struct Hints {
  Alignment alignment;            // Required; at least default_alignment().
  Alignment preferred_alignment;  // At most kMaxAlignment; 1 if not given.
  Alignment asserted_alignment;   // 1 if not given.
  MisalignedAtomics misaligned_atomics = MisalignedAtomics::error;
  Serve serve = Serve::automatic;
  LockTiming locks = LockTiming::eager;
  int signals = 0;
  std::string name;
  bool map_own_memory = false;
  bool no_locks = false;
  bool alloc_shared_noncontig = false;
  bool same_size = false;
  bool same_disp_unit = false;
  std::string accumulate_ordering;
  std::string accumulate_ops;
  std::uint64_t accumulate_granularity = 0;
};

// Keys of other libraries are skipped. A bad value of a standard hint is skipped with a warning; a
// bad alignment or `plumb_` value is an error, as is a failure of settings().
Result<Hints> parse_hints(const InfoEntries& info);

// `current` with those keys of `info` applied that can change in a live window.
Result<Hints> update_hints(const Hints& current, const InfoEntries& info);

// The `serve` of parse_hints(), whatever is wrong with other settings. A bad value counts as
// `auto`.
Serve serve_setting(const InfoEntries& info);

// Every key with its value in `hints`, which are those of a window of plumb's.
InfoEntries describe(const Hints& hints);

}  // namespace plumb::core
