#include "transports/transport.hpp"

#include <glob.h>

#include <array>

#include "transports/cma/cma.hpp"
#include "transports/plugin/loader.hpp"
#include "transports/self/self.hpp"
#include "transports/shm/shm.hpp"
#include "transports/tcp/tcp.hpp"

namespace plumb::core {
namespace {

using OpenTransport = Result<std::unique_ptr<Transport>> (*)(const TransportContext&);

template <TransportId kId>
Result<std::unique_ptr<Transport>> open_as_plugin(const TransportContext& context) {
  return load_plugin(kId, context);
}

// In the order of TransportId.
constexpr auto kTransportOpeners = std::to_array<OpenTransport>({
    open_self,
    open_shm,
    open_cma,
    open_tcp,
    open_as_plugin<TransportId::ofi>,
    open_as_plugin<TransportId::ucx>,
});
static_assert(kTransportOpeners.size() == kTransportCount);

}  // namespace

Result<std::unique_ptr<Transport>> open_transport(TransportId id, const TransportContext& context) {
  return kTransportOpeners[index_of(id)](context);
}

bool has_rdma_hardware() {
  // The nodes that a process opens to use verbs devices (InfiniBand, RoCE, EFA, Omni-Path) and
  // Slingshot. Unlike /sys, they are absent from a container that was not given the hardware.
  glob_t found{};
  const bool any = ::glob("/dev/{infiniband/uverbs,cxi}[0-9]*", GLOB_BRACE, nullptr, &found) == 0;
  ::globfree(&found);
  return any;
}

}  // namespace plumb::core
