#include "base/settings.hpp"

#include <gmock/gmock.h>

#include <cstdlib>

#include "base/setting_table.hpp"

namespace plumb::core {
namespace {

using testing::HasSubstr;

Result<Configuration> read_with(const char* variable, const char* value) {
  ::setenv(variable, value, 1);
  auto configuration = read_environment();
  ::unsetenv(variable);
  return configuration;
}

template <class Action>
std::string warnings_of(Action action) {
  testing::internal::CaptureStderr();
  EXPECT_TRUE(action().ok());
  return testing::internal::GetCapturedStderr();
}

TEST(Settings, EveryDefaultParsesAndEveryValueReadsBack) {
  Configuration values;
  for (const Setting& setting : setting_table()) {
    ASSERT_TRUE(setting.syntax.parse(setting.default_text, values)) << setting.meaning;
    const std::string shown = setting.syntax.show(values);
    ASSERT_TRUE(setting.syntax.parse(shown, values)) << shown;
    EXPECT_EQ(setting.syntax.show(values), shown);
  }
  EXPECT_EQ(values.process.timeout, std::chrono::seconds(60));
  EXPECT_GE(values.window.alignment.bytes(), 128U);
  EXPECT_TRUE(values.process.transports.all());
}

TEST(Settings, TransportLists) {
  struct Case {
    const char* text;
    const char* ucx_to_self;
    bool named;
  };
  for (const Case& row : {Case{"TCP, Self", "001001", true}, Case{"shm cma", "000111", true},
                          Case{"^cma", "111011", false}, Case{" ^ofi,ucx", "001111", false},
                          Case{"^ofi, ^ucx", "001111", false}, Case{"  ", "111111", false}}) {
    const auto read = read_with("PLUMB_TRANSPORTS", row.text);
    ASSERT_TRUE(read.ok()) << row.text;
    EXPECT_EQ(read->process.transports.to_string(), row.ucx_to_self) << row.text;
    EXPECT_EQ(read->process.transports_named, row.named) << row.text;
  }
}

TEST(Settings, ABadVariableIsNamedWithItsValueAndWhatIsAllowed) {
  const std::vector<std::array<const char*, 3>> cases{
      {"PLUMB_ALIGNMENT", "48", "power of two"},   {"PLUMB_ALIGNMENT", "4T", "up to 1G"},
      {"PLUMB_COPY_ALIGNMENT", "8K", "4096"},      {"PLUMB_TRANSPORTS", "tpc", "tcp"},
      {"PLUMB_TRANSPORTS", "tcp,^cma", "leave"},   {"PLUMB_TRANSPORTS", "^self", "self"},
      {"PLUMB_TRANSPORTS", ",", "list"},           {"PLUMB_TIMEOUT", "soon", "500ms"},
      {"PLUMB_MISALIGNED_ATOMICS", "1", "bounce"}, {"PLUMB_STATS", "maybe", "yes"}};
  for (const auto& [variable, value, allowed] : cases) {
    const Status status = read_with(variable, value).status();
    EXPECT_EQ(status.code(), Code::setting) << value;
    const std::string message(status.message());
    EXPECT_THAT(message, HasSubstr(fmt::format("{}=\"{}\"", variable, value)));
    EXPECT_THAT(message, HasSubstr(allowed));
  }
}

TEST(Settings, VariablesReachWindowsAndKeysBeatThem) {
  const auto read = read_with("PLUMB_MISALIGNED_ATOMICS", "Bounce");
  EXPECT_EQ(read->process.misaligned_atomics, MisalignedAtomics::bounce);
  EXPECT_EQ(read->window.misaligned_atomics, MisalignedAtomics::bounce);
  EXPECT_EQ(update_hints(read->window, {{"plumb_misaligned_atomics", "error"}})->misaligned_atomics,
            MisalignedAtomics::error);
  EXPECT_EQ(read_with("PLUMB_ALIGNMENT", " 2 MB ")->process.alignment.bytes(), 2 * kMiB);
}

TEST(Settings, AnUnknownVariableGetsOneWarning) {
  const auto misspelt = [] { return read_with("PLUMB_TRANSPORT", "tcp"); };
  EXPECT_EQ(warnings_of(misspelt),
            "plumb: warning: ignoring the unknown variable \"PLUMB_TRANSPORT\"; did you mean "
            "PLUMB_TRANSPORTS?\n");
  EXPECT_EQ(warnings_of(misspelt), "");
  EXPECT_THAT(warnings_of([] { return read_with("plumb_stats", "1"); }), HasSubstr("PLUMB_STATS"));
  for (const char* own : {"PLUMB_INTERNAL_X", "PLUMB_TEST_X", "PLUMB_ROOT", "PLUMBER"}) {
    EXPECT_EQ(warnings_of([&] { return read_with(own, "1"); }), "") << own;
  }
}

TEST(Hints, Alignments) {
  for (const char* small : {"0", "1", "64"}) {
    EXPECT_EQ(parse_hints({{"mpi_minimum_memory_alignment", small}})->alignment.bytes(),
              default_alignment().bytes());
  }
  const auto hints = parse_hints({{"mpi_minimum_memory_alignment", "1G"},
                                  {"plumb_preferred_alignment", "4T"},
                                  {"Plumb_Assert_Alignment", "16"}});
  EXPECT_EQ(hints->alignment.bytes(), kGiB);
  EXPECT_EQ(hints->preferred_alignment.bytes(), kGiB);
  EXPECT_EQ(hints->asserted_alignment.bytes(), 16U);
}

TEST(Hints, OnlyTheStandardsHintsMayBeBad) {
  for (const char* key : {"mpi_minimum_memory_alignment", "plumb_preferred_alignment",
                          "plumb_assert_alignment", "plumb_serve"}) {
    EXPECT_THAT(std::string(parse_hints({{key, "48"}}).status().message()), HasSubstr(key));
  }
  const InfoEntries bad{{"accumulate_ordering", "war,peace"}};
  EXPECT_THAT(warnings_of([&] { return parse_hints(bad); }), HasSubstr("accumulate_ordering"));
  EXPECT_EQ(parse_hints(bad)->accumulate_ordering, "rar,raw,war,waw");
}

TEST(Hints, ServeIsASwitchOrAutoAndReportsTrueForAuto) {
  EXPECT_EQ(serve_setting({}), Serve::automatic);
  EXPECT_EQ(serve_setting({{"plumb_serve", " Auto "}}), Serve::automatic);
  EXPECT_EQ(serve_setting({{"plumb_serve", "YES"}}), Serve::always);
  EXPECT_EQ(serve_setting({{"plumb_misaligned_atomics", "48"}, {"plumb_serve", "off"}}),
            Serve::never);
  EXPECT_THAT(describe(*parse_hints({})), testing::Contains(testing::Pair("plumb_serve", "true")));
}

TEST(Hints, OnlyUnknownKeysOfPlumbGetAWarning) {
  const auto warning_for = [](const char* key) {
    return warnings_of([&] { return parse_hints({{key, "1"}}); });
  };
  EXPECT_EQ(warning_for("alloc_shm"), "");
  EXPECT_EQ(warning_for(""), "");
  EXPECT_THAT(warning_for("plumb_server"), HasSubstr("mean plumb_serve?"));
  EXPECT_THAT(warning_for("plumb_alignment"), HasSubstr("mean mpi_minimum_memory_alignment?"));
}

TEST(Hints, ALiveWindowReportsWhatIsInForce) {
  const auto made = parse_hints({{"mpi_minimum_memory_alignment", "4k"}, {"same_size", "on"}});
  const auto later = update_hints(*made, {{"mpi_minimum_memory_alignment", "2M"},
                                          {"alloc_shared_noncontig", "true"},
                                          {"accumulate_ordering", "WAW, rar"}});
  const InfoEntries expected{{"mpi_minimum_memory_alignment", "4096"},
                             {"same_size", "true"},
                             {"alloc_shared_noncontig", "false"},
                             {"accumulate_ordering", "rar,waw"}};
  EXPECT_THAT(describe(*later), testing::IsSupersetOf(expected));
  EXPECT_EQ(describe(*parse_hints(describe(*later))), describe(*later));
}

}  // namespace
}  // namespace plumb::core
