#include "base/setting_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.hpp"

namespace plumb::core {
namespace {

// Each kind of value has parse(), which gives nothing for bad text, show() and kAllowed.

struct FlagValue {
  static constexpr std::string_view kAllowed = "true, yes, on or 1; false, no, off or 0";
  static std::optional<bool> parse(std::string_view text) { return parse_flag(text); }
  static std::string show(bool value) { return value ? "true" : "false"; }
};

struct SizeValue {
  static constexpr std::string_view kAllowed = "a number of bytes, such as 8 or 4K";
  static std::optional<std::uint64_t> parse(std::string_view text) { return parse_size(text); }
  static std::string show(std::uint64_t value) { return std::to_string(value); }
};

struct DurationValue {
  static constexpr std::string_view kAllowed =
      "a time from 1ms to 10000h, such as 90 (seconds), 500ms or 2min";
  static auto parse(std::string_view text) { return parse_duration(text); }
  static std::string show(std::chrono::milliseconds value) {
    const auto count = value.count();
    return count % 1000 == 0 ? fmt::format("{}s", count / 1000) : fmt::format("{}ms", count);
  }
};

struct OptionalDurationValue {
  using Value = std::optional<std::chrono::milliseconds>;
  static constexpr std::string_view kAllowed =
      "off, or a time from 1ms to 10000h, such as 30 (seconds), 500ms or 2min";
  static std::optional<Value> parse(std::string_view text) {
    if (parse_flag(text) == false) return std::optional<Value>(std::in_place);
    const Value time = parse_duration(text);
    return time ? std::optional<Value>(time) : std::nullopt;
  }
  static std::string show(Value value) { return value ? DurationValue::show(*value) : "off"; }
};

struct SignalCountValue {
  static constexpr std::string_view kAllowed = "a number from 0 to 1048576";
  static std::optional<int> parse(std::string_view text) {
    const auto count = parse_size(text);
    return count && *count <= kMostSignals ? std::optional(static_cast<int>(*count)) : std::nullopt;
  }
  static std::string show(int value) { return std::to_string(value); }
};

struct TextValue {
  static constexpr std::string_view kAllowed = "any text";
  static std::optional<std::string> parse(std::string_view text) {
    return std::string(trimmed(text));
  }
  static std::string show(const std::string& value) { return value; }
};

struct FileValue : TextValue {
  static constexpr std::string_view kAllowed = "the name of a file";
};

struct AlignmentValue {
  static constexpr std::string_view kAllowed = "a power of two, such as 4096, 2M or 0x1000";
  static std::optional<Alignment> parse(std::string_view text) {
    const auto bytes = parse_size(text);
    return bytes ? Alignment::from(std::max<std::uint64_t>(*bytes, 1)) : std::nullopt;
  }
  static std::string show(Alignment value) { return std::to_string(value.bytes()); }

 protected:
  static std::optional<Alignment> parse_up_to(Alignment limit, std::string_view text) {
    const auto value = parse(text);
    return value && *value <= limit ? value : std::nullopt;
  }
};

struct RequiredAlignmentValue : AlignmentValue {
  static constexpr std::string_view kAllowed =
      "a power of two up to 1G, such as 4096, 2M or 0x1000";
  static std::optional<Alignment> parse(std::string_view text) {
    const auto value = parse_up_to(kMaxAlignment, text);
    return value ? std::max(*value, default_alignment()) : value;
  }
};

struct PreferredAlignmentValue : AlignmentValue {
  static std::optional<Alignment> parse(std::string_view text) {
    const auto value = AlignmentValue::parse(text);
    return value ? std::min(*value, kMaxAlignment) : value;
  }
};

struct CopyAlignmentValue : AlignmentValue {
  static constexpr std::string_view kAllowed = "a power of two up to 4096";
  static auto parse(std::string_view text) { return parse_up_to(kMaxCopyAlignment, text); }
};

struct MisalignedAtomicsValue {
  static constexpr std::string_view kAllowed = "error or bounce";
  static std::optional<MisalignedAtomics> parse(std::string_view text) {
    if (same_word(text, "error")) return MisalignedAtomics::error;
    if (same_word(text, "bounce")) return MisalignedAtomics::bounce;
    return std::nullopt;
  }
  static std::string show(MisalignedAtomics value) {
    return value == MisalignedAtomics::error ? "error" : "bounce";
  }
};

struct ServeValue {
  static constexpr std::string_view kAllowed = "auto; true, yes, on or 1; false, no, off or 0";
  static std::optional<Serve> parse(std::string_view text) {
    if (same_word(text, "auto")) return Serve::automatic;
    const std::optional<bool> flag = parse_flag(text);
    if (!flag) return std::nullopt;
    return *flag ? Serve::always : Serve::never;
  }
  static std::string show(Serve value) {
    return value == Serve::automatic ? "auto" : FlagValue::show(value == Serve::always);
  }
};

struct LockTimingValue {
  static constexpr std::string_view kAllowed = "eager or deferred";
  static std::optional<LockTiming> parse(std::string_view text) {
    if (same_word(text, "eager")) return LockTiming::eager;
    if (same_word(text, "deferred")) return LockTiming::deferred;
    return std::nullopt;
  }
  static std::string show(LockTiming value) {
    return value == LockTiming::eager ? "eager" : "deferred";
  }
};

struct NameListValue {
  static constexpr std::string_view kAllowed =
      "a list of interface names or subnets, such as eth0,10.1.0.0/16";
  static std::optional<std::vector<std::string>> parse(std::string_view text) {
    const auto items = list_items(text);
    return std::vector<std::string>(items.begin(), items.end());
  }
  static std::string show(const std::vector<std::string>& value) {
    return fmt::to_string(fmt::join(value, ","));
  }
};

struct PathValue {
  static constexpr std::string_view kAllowed = "folders, parted by colons";
  static std::optional<std::vector<std::string>> parse(std::string_view text) {
    const auto items = list_items(text, ":");
    return std::vector<std::string>(items.begin(), items.end());
  }
  static std::string show(const std::vector<std::string>& value) {
    return fmt::to_string(fmt::join(value, ":"));
  }
};

// Which of `names` a list mentions; nothing if it is empty or has any other word.
template <std::size_t kCount>
std::optional<std::bitset<kCount>> chosen_among(const std::array<std::string_view, kCount>& names,
                                                const std::vector<std::string_view>& items) {
  std::bitset<kCount> chosen;
  for (const std::string_view item : items) {
    const auto found = std::find_if(names.begin(), names.end(),
                                    [&](std::string_view name) { return same_word(item, name); });
    if (found == names.end()) return std::nullopt;
    chosen.set(found - names.begin());
  }
  return chosen.any() ? std::optional(chosen) : std::nullopt;
}

template <std::size_t kCount>
std::string list_of(const std::array<std::string_view, kCount>& names, std::bitset<kCount> chosen) {
  std::string list;
  for (std::size_t index = 0; index < kCount; ++index) {
    if (chosen[index]) list.append(list.empty() ? "" : ",").append(names[index]);
  }
  return list;
}

struct OrderingValue {
  static constexpr std::string_view kAllowed = "none, or a list of rar, raw, war and waw";
  static std::optional<std::string> parse(std::string_view text) {
    constexpr std::array<std::string_view, 4> kOrders{"rar", "raw", "war", "waw"};
    if (same_word(text, "none")) return "none";
    const auto chosen = chosen_among(kOrders, list_items(text));
    return chosen ? std::optional(list_of(kOrders, *chosen)) : std::nullopt;
  }
  static std::string show(const std::string& value) { return value; }
};

struct AccumulateOpsValue {
  static constexpr std::string_view kAllowed = "same_op or same_op_no_op";
  static std::optional<std::string> parse(std::string_view text) {
    for (const char* word : {"same_op", "same_op_no_op"}) {
      if (same_word(text, word)) return word;
    }
    return std::nullopt;
  }
  static std::string show(const std::string& value) { return value; }
};

template <class Value, class Whole>
auto& field_in(Whole& whole, Value Settings::*field) {
  return whole.process.*field;
}
template <class Value, class Whole>
auto& field_in(Whole& whole, Value Hints::*field) {
  return whole.window.*field;
}

template <class Kind, auto kField>
constexpr Syntax kSyntax{
    .parse =
        [](std::string_view text, Configuration& into) {
          auto value = Kind::parse(text);
          if (value) field_in(into, kField) = std::move(*value);
          return value.has_value();
        },
    .show = [](const Configuration& from) { return Kind::show(field_in(from, kField)); },
    .allowed = Kind::kAllowed};

// As in Open MPI, one ^ negates the whole list. A ^ on a later item alone is ambiguous.
bool parse_transports(std::string_view text, Configuration& into) {
  if (same_word(text, "all")) {
    into.process.transports.set();
    into.process.transports_named = false;
    return true;
  }
  std::string list(trimmed(text));
  const bool excluding = list.starts_with('^');
  if (excluding) std::replace(list.begin(), list.end(), '^', ' ');
  const auto listed = chosen_among(kTransportNames, list_items(list));
  constexpr std::size_t kSelf = index_of(TransportId::self);
  if (!listed || (excluding && listed->test(kSelf))) return false;
  into.process.transports = (excluding ? ~*listed : *listed) | TransportSet().set(kSelf);
  into.process.transports_named = !excluding;
  return true;
}

std::string show_transports(const Configuration& from) {
  const TransportSet allowed = from.process.transports;
  if (from.process.transports_named) return list_of(kTransportNames, allowed);
  return allowed.all() ? "all" : "^" + list_of(kTransportNames, ~allowed);
}

constexpr Syntax kTransportSyntax{
    .parse = parse_transports,
    .show = show_transports,
    .allowed =
        "all; a list of self, shm, cma, tcp, ofi and ucx; or ^ and a list of those to leave out, "
        "which cannot have self"};

constexpr std::array kSettingTable{
    Setting{.key = "mpi_minimum_memory_alignment",
            .variable = "PLUMB_ALIGNMENT",
            .default_text = "128",
            .meaning = "The alignment that allocated memory must have, or the call fails on every "
                       "rank. Never less than 128 bytes or the cache line.",
            .syntax = kSyntax<RequiredAlignmentValue, &Hints::alignment>},
    Setting{.key = "plumb_preferred_alignment",
            .default_text = "1",
            .meaning = "The alignment wished for. Memory gets as much of it as can be had.",
            .syntax = kSyntax<PreferredAlignmentValue, &Hints::preferred_alignment>},
    Setting{.key = "plumb_assert_alignment",
            .default_text = "1",
            .meaning = "The alignment that the caller promises for its own memory, in create and "
                       "attach. It is checked.",
            .syntax = kSyntax<AlignmentValue, &Hints::asserted_alignment>},
    Setting{.key = "plumb_misaligned_atomics",
            .variable = "PLUMB_MISALIGNED_ATOMICS",
            .default_text = "error",
            .meaning = "Whether an atomic on a misaligned target is refused, or done atomically "
                       "through a bounce buffer.",
            .syntax = kSyntax<MisalignedAtomicsValue, &Hints::misaligned_atomics>,
            .live = true},
    Setting{.key = "plumb_locks",
            .variable = "PLUMB_LOCKS",
            .default_text = "eager",
            .meaning = "Whether a lock on another node is held when its call returns, or is taken "
                       "only with the epoch's first operation, which saves a round trip.",
            .syntax = kSyntax<LockTimingValue, &Hints::locks>,
            .live = true},
    Setting{.key = "plumb_signals",
            .default_text = "16",
            .meaning = "How many signal counters each rank of the window has. Equal on all ranks.",
            .syntax = kSyntax<SignalCountValue, &Hints::signals>},
    Setting{.key = "plumb_name",
            .meaning = "What errors and reports call the window. MPI_Win_set_name sets it too.",
            .syntax = kSyntax<TextValue, &Hints::name>,
            .live = true},
    Setting{.key = "plumb_map_own_memory",
            .variable = "PLUMB_MAP_OWN_MEMORY",
            .default_text = "false",
            .meaning = "Moves the pages of a created window or an attached region to shared "
                       "memory, at the same addresses, so that peers on the node map them.",
            .syntax = kSyntax<FlagValue, &Hints::map_own_memory>},
    Setting{.key = "plumb_serve",
            .variable = "PLUMB_SERVE",
            .default_text = "auto",
            .meaning = "Under the MPI adapter: auto leaves to the host MPI a window that plumb "
                       "cannot serve, true makes that an error, and false leaves it any window.",
            .syntax = kSyntax<ServeValue, &Hints::serve>},
    Setting{.variable = "PLUMB_TRANSPORTS",
            .default_text = "all",
            .meaning = "The transports allowed. Of these, the best that reach a peer serve it.",
            .syntax = kTransportSyntax},
    Setting{.variable = "PLUMB_COPY_ALIGNMENT",
            .default_text = "1",
            .meaning = "Treats copy transports as needing this alignment, as some NICs do.",
            .syntax = kSyntax<CopyAlignmentValue, &Settings::copy_alignment>},
    Setting{.variable = "PLUMB_TCP_INTERFACES",
            .meaning = "The interfaces that tcp may use between nodes; any, if empty.",
            .syntax = kSyntax<NameListValue, &Settings::tcp_interfaces>},
    Setting{.variable = "PLUMB_PLUGIN_PATH",
            .meaning = "Where to look for the ofi and ucx plugins before the installation's own.",
            .syntax = kSyntax<PathValue, &Settings::plugin_path>},
    Setting{.variable = "PLUMB_TIMEOUT",
            .default_text = "60s",
            .meaning = "How long start-up may take, and how long a dead connection may go "
                       "unnoticed.",
            .syntax = kSyntax<DurationValue, &Settings::timeout>},
    Setting{.variable = "PLUMB_STATS",
            .default_text = "false",
            .meaning = "Each rank writes a line of counters to standard error as it ends.",
            .syntax = kSyntax<FlagValue, &Settings::stats>},
    Setting{.variable = "PLUMB_AUDIT",
            .default_text = "false",
            .meaning = "Each rank lists the call sites of misaligned use as it ends.",
            .syntax = kSyntax<FlagValue, &Settings::audit>},
    Setting{.variable = "PLUMB_CHECK",
            .default_text = "false",
            .meaning = "Reports races, and other uses of windows that MPI's rules forbid.",
            .syntax = kSyntax<FlagValue, &Settings::check>},
    Setting{.variable = "PLUMB_CHECK_FAIL",
            .default_text = "false",
            .meaning = "Checks, and makes the job end with a failure if there was a finding.",
            .syntax = kSyntax<FlagValue, &Settings::check_fails>},
    Setting{.variable = "PLUMB_CHECK_JSON",
            .meaning = "Checks, and also writes the findings to this file as JSON.",
            .syntax = kSyntax<FileValue, &Settings::check_json>},
    Setting{.variable = "PLUMB_PROFILE",
            .default_text = "false",
            .meaning = "Ends the job with a report of each call site's cost, and with advice.",
            .syntax = kSyntax<FlagValue, &Settings::profile>},
    Setting{.variable = "PLUMB_PROFILE_TRACE",
            .meaning = "Profiles, and also writes to this file a trace that Perfetto opens.",
            .syntax = kSyntax<FileValue, &Settings::profile_trace>},
    Setting{.variable = "PLUMB_PROFILE_PICTURE",
            .meaning = "Profiles, and also draws who talks to whom in this SVG file.",
            .syntax = kSyntax<FileValue, &Settings::profile_picture>},
    Setting{.variable = "PLUMB_HANG_REPORT",
            .default_text = "off",
            .meaning = "A rank that has waited so long in plumb says what for, and waits on.",
            .syntax = kSyntax<OptionalDurationValue, &Settings::hang_report>},
    Setting{.key = "alloc_shared_noncontig",
            .default_text = "false",
            .meaning = "Lets a shared window align each rank's segment, leaving gaps.",
            .syntax = kSyntax<FlagValue, &Hints::alloc_shared_noncontig>,
            .advisory = true},
    Setting{.key = "no_locks",
            .default_text = "false",
            .meaning = "A promise that the window is never locked.",
            .syntax = kSyntax<FlagValue, &Hints::no_locks>,
            .live = true,
            .advisory = true},
    Setting{.key = "same_size",
            .default_text = "false",
            .meaning = "A promise that all ranks give the same size.",
            .syntax = kSyntax<FlagValue, &Hints::same_size>,
            .live = true,
            .advisory = true},
    Setting{.key = "same_disp_unit",
            .default_text = "false",
            .meaning = "A promise that all ranks give the same displacement unit.",
            .syntax = kSyntax<FlagValue, &Hints::same_disp_unit>,
            .live = true,
            .advisory = true},
    Setting{.key = "accumulate_ordering",
            .default_text = "rar,raw,war,waw",
            .meaning = "The orders between accumulates that the program needs. plumb keeps all.",
            .syntax = kSyntax<OrderingValue, &Hints::accumulate_ordering>,
            .live = true,
            .advisory = true},
    Setting{.key = "accumulate_ops",
            .default_text = "same_op_no_op",
            .meaning = "The operations that may meet on one element. plumb allows any.",
            .syntax = kSyntax<AccumulateOpsValue, &Hints::accumulate_ops>,
            .live = true,
            .advisory = true},
    Setting{.key = "mpi_accumulate_granularity",
            .default_text = "0",
            .meaning = "The bytes that an accumulate should update between synchronisations.",
            .syntax = kSyntax<SizeValue, &Hints::accumulate_granularity>,
            .live = true,
            .advisory = true},
};

}  // namespace

std::span<const Setting> setting_table() { return kSettingTable; }

}  // namespace plumb::core
