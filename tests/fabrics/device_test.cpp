#include <gmock/gmock.h>

#include <string>

#include "tests/transports/station.hpp"

namespace plumb::core {
namespace {

using Devices = testing::TestWithParam<TransportId>;

TEST_P(Devices, AreNamedWithTheLibraryThatTheBuildExpects) {
  Station station(GetParam());
  const Device device = station.transport().device();
  EXPECT_THAT(device.library, testing::ContainsRegex("^(libfabric|UCX) [0-9]+[.][0-9]+"));
  EXPECT_THAT(device.provider, testing::StartsWith("tcp"));
  EXPECT_EQ(device.nic, "lo");
  if (const std::string expected{PLUMB_FABRIC_LIBRARIES}; !expected.empty()) {
    EXPECT_THAT(expected, testing::HasSubstr(device.library));
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Devices, testing::Values(TransportId::ofi, TransportId::ucx),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace plumb::core
