#include "transports/ofi/universe.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "transports/ofi/optional_library.hpp"

#if __has_include(<infiniband/verbs.h>)
#include <infiniband/verbs.h>
#endif

namespace plumb::core::ofi {

#if __has_include(<infiniband/verbs.h>)

std::size_t longest_device_queue() {
  if (::access("/dev/infiniband", F_OK) != 0) return 0;
  OptionalLibrary verbs("libibverbs.so.1");
  const auto list = PLUMB_FIND_IN(verbs, ibv_get_device_list);
  const auto free_list = PLUMB_FIND_IN(verbs, ibv_free_device_list);
  const auto open = PLUMB_FIND_IN(verbs, ibv_open_device);
  const auto close = PLUMB_FIND_IN(verbs, ibv_close_device);
  const auto query = PLUMB_FIND_IN(verbs, ibv_query_device);
  if (!verbs.complete()) return 0;

  int count = 0;
  const std::unique_ptr<ibv_device*, decltype(free_list)> devices(list(&count), free_list);
  int longest = 0;
  for (int i = 0; devices != nullptr && i < count; ++i) {
    const std::unique_ptr<ibv_context, decltype(close)> device(open(devices.get()[i]), close);
    ibv_device_attr limits{};
    if (device != nullptr && query(device.get(), &limits) == 0) {
      longest = std::max(longest, limits.max_cqe);
    }
  }
  return static_cast<std::size_t>(longest);
}

#else

std::size_t longest_device_queue() { return 0; }

#endif

std::optional<std::size_t> universe_to_fit(std::size_t queue_entries) {
  constexpr std::size_t kDefaultUniverse = 1024;
  constexpr std::size_t kEntriesPerPeer = 256;  // 128 sends and 128 receives.
  for (const char* variable :
       {"FI_UNIVERSE_SIZE", "FI_OFI_RXM_MSG_TX_SIZE", "FI_OFI_RXM_MSG_RX_SIZE"}) {
    if (std::getenv(variable) != nullptr) return std::nullopt;
  }
  const std::size_t peers = queue_entries / kEntriesPerPeer;
  if (peers == 0 || peers >= kDefaultUniverse) return std::nullopt;
  return peers;
}

}  // namespace plumb::core::ofi
