#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Values as people type them. Letter case and surrounding white space never matter, and nothing
// here depends on the program's locale.

namespace plumb::core {

std::string_view trimmed(std::string_view text);
bool same_word(std::string_view one, std::string_view other);

// The items of a list, without empty ones.
std::vector<std::string_view> list_items(std::string_view text,
                                         std::string_view separators = ", \t\r\n");

// true, yes, on or 1; false, no, off or 0.
std::optional<bool> parse_flag(std::string_view text);

// Bytes: 4096, 0x1000, 4k, 4 KB or 4KiB, and so on up to T. Every unit is a power of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);

// 90, 1.5min, 500 ms or 2h; seconds unless a unit is given. From 1 ms to kMaxDuration.
inline constexpr std::chrono::hours kMaxDuration{10'000};
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);

// The name that the fewest edits make of `text`.
std::string_view nearest_name(std::string_view text, std::span<const std::string_view> names);

// A user's text for a message: in quotes, on one line, and cut short if it is long.
std::string in_quotes(std::string_view text);

}  // namespace plumb::core
