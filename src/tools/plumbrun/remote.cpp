#include "tools/plumbrun/remote.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace plumb::run {
namespace {

// In the order of BindTo. `automatic` leaves binding to the launcher.
constexpr std::array kMpiexecBindings{"", "none", "hwthread", "core", "numa", "socket"};
constexpr std::array kSrunBindings{"", "none", "threads", "cores", "ldoms", "sockets"};

void append_words(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

bool needs_no_quotes(std::string_view word) {
  return !word.empty() && std::all_of(word.begin(), word.end(), [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("%+,-./:=@_").find(c) != std::string_view::npos;
  });
}

std::string hosts_with_counts(const Hosts& placement) {
  Words entries;
  for (const Host& host : placement) entries.push_back(fmt::format("{}:{}", host.name, host.slots));
  return fmt::format("{}", fmt::join(entries, ","));
}

Words srun_options(const RemoteLaunch& handover, const Options& options) {
  Words words{"--mpi=pmi2", fmt::format("--ntasks={}", total_slots(handover.placement)),
              "--export=ALL", "--kill-on-bad-exit=1"};
  if (handover.fills_allocation) {
    words.emplace_back("--distribution=block");
  } else {
    Words of_each_rank;
    for (const Host& host : handover.placement) {
      of_each_rank.insert(of_each_rank.end(), static_cast<std::size_t>(host.slots), host.name);
    }
    // srun counts the nodes of such a list itself, and from Slurm 23.11 on refuses --nodes with it.
    append_words(words, {"--distribution=arbitrary",
                         fmt::format("--nodelist={}", fmt::join(of_each_rank, ","))});
  }
  if (handover.oversubscribed) words.emplace_back("--overcommit");
  if (options.bind_to != BindTo::automatic) {
    words.push_back(
        fmt::format("--cpu-bind={}", kSrunBindings[static_cast<std::size_t>(options.bind_to)]));
  }
  if (options.tag_output) words.emplace_back("--label");
  return words;
}

Words mpiexec_options(const RemoteLaunch& handover, const Options& options) {
  const bool hydra = handover.dialect == Dialect::hydra;
  Words words{"-n", std::to_string(total_slots(handover.placement)), hydra ? "-hosts" : "--host",
              hosts_with_counts(handover.placement)};
  if (hydra) {
    words.emplace_back("-genvall");
  } else {
    append_words(words, {"--map-by", "slot"});
    for (const std::string& name : handover.variables) append_words(words, {"-x", name});
  }
  if (options.bind_to != BindTo::automatic) {
    append_words(words, {hydra ? "-bind-to" : "--bind-to",
                         kMpiexecBindings[static_cast<std::size_t>(options.bind_to)]});
  }
  if (options.tag_output) words.emplace_back(hydra ? "-prepend-rank" : "--tag-output");
  return words;
}

// Launchers read on past the program's name: ":" starts another program, mpirun takes its own
// "--mca" from anywhere, and empty words get lost. A shell carries such a command as one word.
Words shielded(const Words& command) {
  const bool at_risk = std::any_of(command.begin(), command.end(), [](const std::string& word) {
    return word.empty() || word == ":" || (word.starts_with('-') && word.ends_with("mca"));
  });
  return at_risk ? Words{"/bin/sh", "-c", "exec " + shell_line(command)} : command;
}

}  // namespace

Words launcher_command(const RemoteLaunch& handover, const Options& options) {
  Words words;
  if (options.timeout) {
    // The launchers' own limits differ in their units and exit statuses.
    words = {"timeout", "--foreground", "--kill-after=10",
             fmt::format("{}", std::chrono::duration<double>(*options.timeout).count())};
  }
  words.push_back(handover.launcher);
  append_words(words, handover.dialect == Dialect::srun ? srun_options(handover, options)
                                                        : mpiexec_options(handover, options));
  append_words(words, shielded(options.command));
  return words;
}

std::string shell_line(const Words& words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    if (needs_no_quotes(word)) {
      line += word;
      continue;
    }
    line += '\'';
    for (const char c : word) line += c == '\'' ? std::string("'\\''") : std::string(1, c);
    line += '\'';
  }
  return line;
}

}  // namespace plumb::run
