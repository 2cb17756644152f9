#include "transports/plugin/loader.hpp"

#include <gmock/gmock.h>

#include <cstdlib>

#include "transports/plugin/quiet_environment.hpp"

namespace plumb::core {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string refusal(TransportId id, const char* folder) {
  Settings settings;
  settings.plugin_path = {"/no/such/folder", fmt::format("{}/{}", PLUMB_BAD_PLUGINS, folder)};
  const auto loaded = load_plugin(id, {ProcessId{1}, settings});
  EXPECT_EQ(loaded.status().code(), Code::unreachable);
  return std::string(loaded.status().message());
}

TEST(Loader, RefusesAPluginOfAnotherVersionAndNamesBoth) {
  EXPECT_THAT(refusal(TransportId::ofi, "old"),
              AllOf(HasSubstr("plumb 0.0.1"), HasSubstr("plumb " PLUMB_PLUGIN_VERSION)));
}

TEST(Loader, NamesTheLibraryThatAPluginLacks) {
  EXPECT_THAT(refusal(TransportId::ofi, "orphan"),
              AllOf(HasSubstr("libabsent.so"), HasSubstr("LD_LIBRARY_PATH")));
}

TEST(Loader, KeepsAVariableThatTheUserSet) {
  ASSERT_EQ(::setenv("UCX_HANDLE_ERRORS", "bt", 1), 0);
  {
    const QuietEnvironment quiet;
    EXPECT_STREQ(std::getenv("UCX_HANDLE_ERRORS"), "bt");
  }
  EXPECT_STREQ(std::getenv("UCX_HANDLE_ERRORS"), "bt");
  ::unsetenv("UCX_HANDLE_ERRORS");
}

}  // namespace
}  // namespace plumb::core
