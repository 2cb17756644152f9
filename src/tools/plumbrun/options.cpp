#include "tools/plumbrun/options.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "bootstrap/pmi_line.hpp"

namespace plumb::run {
namespace {

struct BindingWord {
  std::string_view word;
  BindTo bind_to;
};
constexpr std::array kBindingWords{
    BindingWord{"auto", BindTo::automatic},    BindingWord{"none", BindTo::none},
    BindingWord{"hwthread", BindTo::hwthread}, BindingWord{"core", BindTo::core},
    BindingWord{"numa", BindTo::numa},         BindingWord{"socket", BindTo::socket},
    BindingWord{"package", BindTo::socket}};

[[noreturn]] void refuse_value(const std::string& option, std::string_view text,
                               std::string_view wanted) {
  throw CLI::ValidationError(option, fmt::format("{} is not {}", core::in_quotes(text), wanted));
}

int read_ranks(const std::string& text) {
  const int ranks = core::parse_decimal(core::trimmed(text)).value_or(0);
  if (ranks >= 1 && ranks <= kMaxRanks) return ranks;
  refuse_value("-n", text, fmt::format("a number from 1 to {}", kMaxRanks));
}

BindTo read_binding(const std::string& text) {
  for (const BindingWord& known : kBindingWords) {
    if (core::same_word(known.word, text)) return known.bind_to;
  }
  refuse_value("--bind-to", text, "one of auto, none, hwthread, core, numa and socket");
}

std::chrono::milliseconds read_timeout(const std::string& text) {
  if (const auto duration = core::parse_duration(text)) return *duration;
  refuse_value("--timeout", text, "a time such as 90, 500ms, 10min or 2h");
}

void declare_options(CLI::App& app, Options& options) {
  using Text = const std::string&;
  const auto with_value = [&app](Text names, Text value, Text help,
                                 const std::function<void(Text)>& take) {
    return app.add_option(names, CLI::callback_t(), help)->type_name(value)->each(take);
  };
  with_value("-n,--np", "N", "Ranks to start; by default one per slot or processor",
             [&](Text text) { options.ranks = read_ranks(text); });
  with_value("-H,--host,--hosts", "LIST", "Hosts and their slots: a,b or a:2,b:2", [&](Text text) {
    options.hosts.push_back(text);
  })->take_all();
  with_value("--hostfile,--machinefile", "FILE", "A host a line: name, name:2 or name slots=2",
             [&](Text text) { options.host_file = text; })
      ->excludes("--host");
  with_value("--launcher", "PROGRAM", "The srun or mpiexec that starts the ranks",
             [&](Text text) { options.launcher = text; });
  with_value("-x", "NAME[=VALUE]", "Gives the ranks a variable; those of plumb always travel",
             [&](Text text) { options.exports.push_back(text); })
      ->take_all();
  with_value("--bind-to", "UNIT", "auto (the default), none, hwthread, core, numa or socket",
             [&](Text text) { options.bind_to = read_binding(text); });
  with_value("--timeout", "TIME", "Ends the job after this long: 90, 500ms, 10min",
             [&](Text text) { options.timeout = read_timeout(text); });
  app.add_flag_callback(
      "--tag-output", [&] { options.tag_output = true; }, "Starts each line with its rank");
  app.add_flag_callback(
      "--dry-run", [&] { options.dry_run = true; },
      "Prints each rank's host and the command, and starts nothing");
  // Hidden: what mpirun has to be told is always allowed here.
  app.add_flag("--oversubscribe,--allow-run-as-root")->group("");
  app.set_version_flag("--version", "plumbrun " PLUMBRUN_VERSION);
}

// The words before the program, with mpiexec's -np and -host respelt as --np and --host. The
// program and all that follows it go to `command` untouched.
std::vector<std::string> split_at_program(const CLI::App& app,
                                          const std::vector<std::string>& words,
                                          std::vector<std::string>& command) {
  std::vector<std::string> own;
  auto next = words.begin();
  while (next != words.end() && next->starts_with('-')) {
    std::string word = *next++;
    if (word == "--") break;
    const std::string respelt = "-" + word.substr(0, word.find('='));
    if (word.size() > 2 && app.get_option_no_throw(respelt) != nullptr) word.insert(0, 1, '-');
    const CLI::Option* const option = app.get_option_no_throw(word);
    own.push_back(word);
    if (option != nullptr && option->get_items_expected_max() > 0 && next != words.end()) {
      own.push_back(*next++);
    }
  }
  command.assign(next, words.end());
  return own;
}

class UsageFormatter final : public CLI::Formatter {
 public:
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "Usage: plumbrun [OPTIONS] PROGRAM [ARGUMENTS...]\n";
  }
};

}  // namespace

std::optional<int> parse_options(const std::vector<std::string>& words, Options& options) {
  CLI::App app("Starts the ranks of a plumb or MPICH program.", "plumbrun");
  app.formatter(std::make_shared<UsageFormatter>());
  app.footer(
      "Examples:\n"
      "  plumbrun -n 4 ./hello\n"
      "  plumbrun --host a:2,b:2 -x OMP_NUM_THREADS=1 ./halo --seconds 10");
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return fmt::format("plumbrun: {}; see plumbrun --help\n", error.what());
  });
  declare_options(app, options);
  try {
    std::vector<std::string> own = split_at_program(app, words, options.command);
    std::reverse(own.begin(), own.end());  // As CLI11 takes them.
    app.parse(own);
    if (options.command.empty()) throw CLI::RequiredError("a program to start");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  return std::nullopt;
}

}  // namespace plumb::run
