#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace plumb::run {

// Exit statuses of plumbrun's own, as a shell and timeout(1) give them.
inline constexpr int kFailed = 1;
inline constexpr int kBadUsage = 2;
inline constexpr int kTimedOut = 124;
inline constexpr int kCannotExecute = 126;
inline constexpr int kNotFound = 127;
inline constexpr int kSignalled = 128;  // Plus the signal's number.

inline constexpr int kMaxRanks = 10'000'000;

enum class BindTo : std::uint8_t { automatic, none, hwthread, core, numa, socket };

struct Options {
  std::optional<int> ranks;
  std::vector<std::string> hosts;  // Each a list: "a:2,b".
  std::optional<std::string> host_file;
  std::optional<std::string> launcher;
  std::vector<std::string> exports;  // NAME or NAME=VALUE.
  BindTo bind_to = BindTo::automatic;
  bool tag_output = false;
  std::optional<std::chrono::milliseconds> timeout;
  bool dry_run = false;
  std::vector<std::string> command;
};

// Fills `options`. Returns an exit status if all is said: help, the version or a mistake.
std::optional<int> parse_options(const std::vector<std::string>& words, Options& options);

}  // namespace plumb::run
