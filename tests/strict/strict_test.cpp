// The suite proves something over the strict transport only if that does abort, and is late.

#include <gtest/gtest.h>

#include <array>

#include "tests/strict/strict_transport.hpp"
#include "tests/transports/station.hpp"

namespace plumb::core {
namespace {

template <std::uint64_t kBytes>
constexpr Alignment kStrict = Alignment::exactly<kBytes>();

class Strict : public testing::TestWithParam<Alignment>, protected Receiver {
 protected:
  void receive(ProcessId /*from*/, ConstBytes /*bytes*/) override {}
  Bytes landing_zone(ProcessId /*from*/) override { return {}; }
  void landed(ProcessId /*from*/, std::size_t /*bytes*/) override {}
  void lost(ProcessId /*peer*/, const Status& /*why*/) override {}

  std::size_t put(std::size_t from, std::size_t to, std::size_t bytes) {
    const CopyPiece piece{&source[from], address_of(window.data()) + to, bytes};
    return must(memory->start(Direction::put, {&piece, 1}));
  }

  alignas(64) std::array<std::byte, 256> source{};
  alignas(64) std::array<std::byte, 256> window{};
  const std::size_t unit = GetParam().bytes();
  const Settings settings{};
  const std::unique_ptr<Transport> nic = must(open_strict(GetParam(), {ProcessId{1}, settings}));
  const ByteString entry = must(nic->address(Scope::node));
  const std::unique_ptr<RemoteMemory> memory = must(
      nic->open_remote({ProcessId{1}, true, entry}, must(nic->register_memory(window))->key()));
};

TEST_P(Strict, AbortsOnWhatANicWouldRefuse) {
  EXPECT_DEATH(put(unit / 2, 0, unit), "misaligned buffer");
  EXPECT_DEATH(put(0, unit / 2, unit), "misaligned address");
  EXPECT_DEATH(put(0, 0, unit + unit / 2), "misaligned length");
  EXPECT_DEATH(put(0, window.size() - unit, 2 * unit), "outside the registration");
}

TEST_P(Strict, CopiesOnlyWhenPolled) {
  ASSERT_EQ(put(0, unit, unit), 1);
  source[0] = std::byte{7};
  EXPECT_FALSE(must(memory->settle()));
  EXPECT_TRUE(nic->poll(*this));
  EXPECT_TRUE(must(memory->settle()));
  EXPECT_EQ(window[unit], std::byte{7});
}

INSTANTIATE_TEST_SUITE_P(At, Strict, testing::Values(kStrict<4>, kStrict<8>, kStrict<64>));

}  // namespace
}  // namespace plumb::core
