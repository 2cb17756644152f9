#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "buffer.hpp"
#include "cases.hpp"
#include "handover.hpp"
#include "limits.hpp"

namespace plumb::bench {
namespace {

constexpr std::uint64_t kMostBytes = core::kGiB;

struct BenchOptions {
  std::string windows = "allocated,created";
  std::string operations = "put,get,accumulate,fetch-add,handover";
  std::string sizes = "8,512,4K,64K,1M";
  std::string offsets = "0:0,1:3";
  double seconds = 0.05;
  bool json = false;
};

// Parses each item of a list, and refuses one for which `parse` gives nothing.
template <class T, class Parse>
std::vector<T> parse_list(const char* option, const std::string& text, std::string_view allowed,
                          Parse parse) {
  std::vector<T> values;
  for (const std::string_view item : core::list_items(text, ",")) {
    const std::optional<T> value = parse(item);
    if (!value) {
      throw CLI::ValidationError(option,
                                 fmt::format("{} is not {}", core::in_quotes(item), allowed));
    }
    values.push_back(*value);
  }
  if (values.empty()) throw CLI::ValidationError(option, "the list is empty");
  return values;
}

template <class Enum>
std::vector<Enum> parse_names(const char* option, const std::string& text,
                              std::span<const std::string_view> names) {
  const std::string allowed = fmt::format("one of {}", fmt::join(names, ", "));
  return parse_list<Enum>(option, text, allowed, [&](std::string_view item) -> std::optional<Enum> {
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (core::same_word(item, names[index])) return static_cast<Enum>(index);
    }
    return std::nullopt;
  });
}

std::optional<std::int64_t> size_within(std::string_view text, std::uint64_t least,
                                        std::uint64_t most) {
  const auto size = core::parse_size(text);
  if (!size || *size < least || *size > most) return std::nullopt;
  return static_cast<std::int64_t>(*size);
}

std::optional<Offsets> parse_offsets(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto origin = size_within(text.substr(0, colon), 0, kBoundary.bytes() - 1);
  const auto target = size_within(text.substr(colon + 1), 0, kBoundary.bytes() - 1);
  if (!origin || !target) return std::nullopt;
  return Offsets{*origin, *target};
}

struct Rows {
  std::vector<Case> cases;
  std::vector<WindowKind> handovers;
};

Rows rows_of(const BenchOptions& options) {
  const auto operations =
      parse_names<TimedCall>("--operations", options.operations, kOperationNames);
  const auto sizes = parse_list<std::int64_t>(
      "--sizes", options.sizes, "a size from 1 to 1G",
      [](std::string_view item) { return size_within(item, 1, kMostBytes); });
  const auto offsets = parse_list<Offsets>("--offsets", options.offsets,
                                           "a pair such as 1:3, each below 4096", parse_offsets);
  Rows rows;
  std::vector<Case>& cases = rows.cases;
  for (const WindowKind flavor :
       parse_names<WindowKind>("--windows", options.windows, kFlavorNames)) {
    for (const TimedCall operation : operations) {
      if (operation == kHandover) {
        rows.handovers.push_back(flavor);
        continue;
      }
      for (const Offsets pair : offsets) {
        for (const std::int64_t bytes : sizes) cases.push_back({flavor, operation, bytes, pair});
      }
    }
  }
  std::erase_if(cases, [](const Case& which) { return !which.is_possible(); });
  if (cases.empty() && rows.handovers.empty()) {
    throw CLI::ValidationError(
        "nothing to measure: an atomic needs a size and a target offset that are multiples of 8, "
        "and fetch-add a size of 8");
  }
  return rows;
}

std::string_view name_of(WindowKind flavor) {
  return kFlavorNames[static_cast<std::size_t>(flavor)];
}
std::string_view name_of(TimedCall operation) {
  return kOperationNames[static_cast<std::size_t>(operation)];
}

constexpr std::string_view kRowFormat =
    "{:<10} {:<10} {:>10} {:>9} {:>11} {:>8} {:>8} {:>10} {:>10}\n";

void print_row(const Case& which, const Timing& timing, const Limit& limit) {
  const auto fixed = [](double value) { return fmt::format("{:.3f}", value); };
  fmt::print(kRowFormat, name_of(which.flavor), name_of(which.operation), which.bytes,
             fmt::format("{}:{}", which.offsets.origin, which.offsets.target),
             fixed(timing.alone * 1e6),
             fixed(static_cast<double>(which.bytes) / timing.streamed / 1e9),
             fixed(1e-6 / timing.streamed), fixed(limit.memcpy * 1e6),
             limit.socket ? fixed(*limit.socket * 1e6) : "-");
}

nlohmann::ordered_json json_row(const Case& which, const Timing& timing, const Limit& limit) {
  nlohmann::ordered_json row{
      {"window", name_of(which.flavor)},
      {"operation", name_of(which.operation)},
      {"bytes", which.bytes},
      {"origin_offset", which.offsets.origin},
      {"target_offset", which.offsets.target},
      {"latency_seconds", timing.alone},
      {"bytes_per_second", static_cast<double>(which.bytes) / timing.streamed},
      {"operations_per_second", 1 / timing.streamed},
      {"memcpy_seconds", limit.memcpy},
      {"socket_seconds", nullptr}};
  if (limit.socket) row["socket_seconds"] = *limit.socket;
  return row;
}

// These two print a table, or return its rows as JSON.

nlohmann::ordered_json run_cases(const BenchJob& job, const std::vector<Case>& cases,
                                 const BenchOptions& options) {
  if (job.is_origin() && !options.json && !cases.empty()) {
    fmt::print(kRowFormat, "window", "operation", "bytes", "offsets", "latency us", "GB/s", "Mop/s",
               "memcpy us", "socket us");
  }
  std::set<std::int64_t> sizes;
  for (const Case& which : cases) sizes.insert(which.bytes);
  const auto limits = measure_limits(job, sizes, options.seconds / 2);

  auto rows = nlohmann::ordered_json::array();
  for (const Case& which : cases) {
    const Timing timing = run_case(job, which, options.seconds);
    if (!job.is_origin()) continue;
    if (options.json) {
      rows.push_back(json_row(which, timing, limits.at(which.bytes)));
      fmt::print(stderr, "plumb-bench: {} of {}\n", rows.size(), cases.size());
    } else {
      print_row(which, timing, limits.at(which.bytes));
      std::fflush(stdout);
    }
  }
  return rows;
}

nlohmann::ordered_json run_handovers(const BenchJob& job, const std::vector<WindowKind>& flavors,
                                     const BenchOptions& options) {
  if (job.is_origin() && !options.json && !flavors.empty()) {
    fmt::print("\nHanding {} bytes over, and back:\n{:<10} {:>14} {:>17}\n", kHandoverBytes,
               "window", "flag idiom us", "signalled put us");
  }
  auto rows = nlohmann::ordered_json::array();
  for (const WindowKind flavor : flavors) {
    const Handover seconds = measure_handover(job, flavor, options.seconds);
    rows.push_back({{"window", name_of(flavor)},
                    {"bytes", kHandoverBytes},
                    {"flag_idiom_seconds", seconds.flag_idiom},
                    {"signalled_put_seconds", seconds.signalled_put}});
    if (!job.is_origin() || options.json) continue;
    fmt::print("{:<10} {:>14.3f} {:>17.3f}\n", name_of(flavor), seconds.flag_idiom * 1e6,
               seconds.signalled_put * 1e6);
  }
  return rows;
}

void run(const BenchJob& job, const Rows& rows, const BenchOptions& options) {
  std::array<char, 64> transports{};
  check(plumb_team_transports(job.team, job.target, transports.data(), transports.size()));
  if (job.is_origin() && !options.json) {
    fmt::print("plumb {}: rank 0 to rank {} over {}\n", plumb_version(), job.target,
               transports.data());
  }
  const nlohmann::ordered_json results = run_cases(job, rows.cases, options);
  const nlohmann::ordered_json handovers = run_handovers(job, rows.handovers, options);
  if (job.is_origin() && options.json) {
    const nlohmann::ordered_json report{{"version", plumb_version()},
                                        {"transports", transports.data()},
                                        {"results", results},
                                        {"handover", handovers}};
    fmt::print("{}\n", report.dump(2));
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::runtime_error("cannot write the results");
  }
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Measures plumb's latency, bandwidth and rate, from the first rank to the last.",
               "plumb-bench");
  app.footer(
      "Examples:\n"
      "  plumbrun -n 2 plumb-bench\n"
      "  PLUMB_TRANSPORTS=tcp plumbrun -n 2 plumb-bench --operations put --sizes 8,1M --json");
  app.set_version_flag("--version", fmt::format("plumb-bench {}", plumb_version()));
  app.option_defaults()->always_capture_default();
  BenchOptions options;
  app.add_option("--windows", options.windows, fmt::format("Of {}", fmt::join(kFlavorNames, ", ")));
  app.add_option("--operations", options.operations, "Those to measure");
  app.add_option("--sizes", options.sizes, "In bytes");
  app.add_option("--offsets", options.offsets, "ORIGIN:TARGET, from a multiple of 4096");
  app.add_option("--seconds", options.seconds, "For each row, from 0.001 to 3600");
  app.add_flag("--json", options.json, "Print JSON, and the progress on standard error");
  Rows rows;
  try {
    app.parse(argc, argv);
    const bool in_range = options.seconds >= 0.001 && options.seconds <= 3600;  // Not NaN either.
    if (!in_range) throw CLI::ValidationError("--seconds", "give a number from 0.001 to 3600");
    rows = rows_of(options);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  plumb_team world{};
  check(plumb_init(&world));
  run(BenchJob(world), rows, options);
  check(plumb_finalize());
  return 0;
}

}  // namespace
}  // namespace plumb::bench

int main(int argc, char** argv) {
  try {
    return plumb::bench::parse_and_run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plumb-bench: %s\n", error.what());
    plumb_abort(1);
  }
}
