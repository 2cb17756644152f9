#include "transports/ofi/provider.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstdlib>

#include "base/report.hpp"
#include "transports/ofi/ranking.hpp"
#include "transports/ofi/universe.hpp"

namespace plumb::core::ofi {
namespace {

// The structures that this code uses mean the same in 1.17 and 1.18, whatever the headers' version.
// From 1.18 on, EFA uses its device's RDMA by default.
std::uint32_t api_version() { return std::min<std::uint32_t>(::fi_version(), FI_VERSION(1, 18)); }

// No max_msg_size and no av_type: opx would lower the first to the hint, and echo a type of address
// vector that it was not built for.
Info make_hints(Scope scope) {
  Info hints(::fi_allocinfo());
  if (hints == nullptr) return hints;
  hints->caps = FI_MSG | FI_RMA | (scope == Scope::network ? FI_REMOTE_COMM : 0);
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;  // Leaves out providers that cannot flush.
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT | FI_MR_RAW;
  return hints;
}

std::vector<Offer> read_offers(const fi_info* first) {
  NodeFacts node;
  if (auto interfaces = tcp::list_interfaces(); interfaces.ok()) {
    node.interfaces = std::move(*interfaces);
  }
  std::vector<Offer> offers;
  for (const fi_info* info = first; info != nullptr; info = info->next) {
    offers.push_back(read_offer(*info, node));
  }
  return offers;
}

std::string title_of(const Offer& offer) {
  return fmt::format("libfabric's {} on {}", offer.info->fabric_attr->prov_name, offer.nic);
}

Status open_first_that_can(std::span<const Offer> offers, const std::function<Status(Info)>& open) {
  Status failure;
  for (const Offer& offer : offers) {
    Info copy(::fi_dupinfo(offer.info));
    if (copy == nullptr) return outcome("fi_dupinfo", -FI_ENOMEM);
    adjust_for_opening(*copy);
    const Status opened = open(std::move(copy));
    if (opened.ok()) {
      if (!failure.ok()) {
        warn_once(fmt::format("{} serves in place of {}", title_of(offer), failure.message()));
      }
      return {};
    }
    failure.keep_first(opened.within(title_of(offer)));
  }
  return failure;
}

}  // namespace

Status outcome(std::string_view call, ssize_t returned) {
  if (returned == 0) return {};
  const int error = static_cast<int>(-returned);
  if (error == FI_ENOMEM) {
    return fail(Code::no_memory, "{}: out of memory; free some windows, or raise `ulimit -l`",
                call);
  }
  return fail(Code::system, "{}: {}; FI_LOG_LEVEL=warn may tell more", call, ::fi_strerror(error));
}

void initialize_library() {
  const auto universe = universe_to_fit(longest_device_queue());
  if (universe) ::setenv("FI_UNIVERSE_SIZE", std::to_string(*universe).c_str(), /*replace=*/0);
  fi_param* parameters = nullptr;
  int count = 0;
  if (::fi_getparams(&parameters, &count) == 0) ::fi_freeparams(parameters);
  if (universe) ::unsetenv("FI_UNIVERSE_SIZE");
}

Device device_of(const fi_info& offer) {
  const std::uint32_t version = ::fi_version();
  return {.library = fmt::format("libfabric {}.{}", FI_MAJOR(version), FI_MINOR(version)),
          .provider = kind_of(offer),
          .nic = nic_of(offer)};
}

Status open_best_offer(Scope scope, const Settings& settings,
                       const std::function<Status(Info)>& open) {
  const Info hints = make_hints(scope);
  if (hints == nullptr) return outcome("fi_allocinfo", -FI_ENOMEM);
  fi_info* first = nullptr;
  const int returned = ::fi_getinfo(api_version(), nullptr, nullptr, 0, hints.get(), &first);
  if (returned != -FI_ENODATA) PLUMB_TRY(outcome("fi_getinfo", returned));
  const Info list(first);

  // Unless the user asks for it, a provider that only wraps sockets loses to ucx and tcp.
  const bool hardware_only =
      !settings.transports_named && settings.transports[index_of(TransportId::tcp)];
  std::vector<Offer> offers = rank_networks(read_offers(first), scope, hardware_only);
  if (offers.empty()) {
    return fail(Code::unreachable,
                "libfabric has no {}provider with messages and RMA {}; compare FI_PROVIDER and the "
                "FI_*_IFACE variables with `fi_info -t FI_EP_RDM`",
                hardware_only ? "hardware " : "",
                scope == Scope::node ? "on loopback" : "that reaches other nodes");
  }
  static Descriptor claim;  // Held until the process ends, or chooses again.
  claim = {};
  claim = rank_nics(offers, own_processors(), "plumb-nic");
  return open_first_that_can(offers, open);
}

}  // namespace plumb::core::ofi
