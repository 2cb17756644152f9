#include "transports/ofi/provider.hpp"

#include <netinet/in.h>
#include <rdma/fi_errno.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "transports/fabric/fabric.hpp"

namespace plumb::core::ofi {
namespace {

// The meaning of the structures that this code was written for, whatever the headers' version.
constexpr std::uint32_t kApiVersion = FI_VERSION(1, 17);

Info make_hints(Scope scope) {
  Info hints(::fi_allocinfo());
  if (hints == nullptr) return hints;
  hints->caps = FI_MSG | FI_RMA | (scope == Scope::network ? FI_REMOTE_COMM : 0);
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->ep_attr->max_msg_size = fabric::kPacketBytes;
  hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;  // Leaves out providers that cannot flush.
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->av_type = FI_AV_TABLE;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT | FI_MR_RAW;
  return hints;
}

enum class Listens : std::uint8_t { without_ip, on_loopback, on_network };

Listens where_it_listens(const fi_info& offer) {
  if (offer.addr_format != FI_SOCKADDR && offer.addr_format != FI_SOCKADDR_IN &&
      offer.addr_format != FI_SOCKADDR_IN6) {
    return Listens::without_ip;
  }
  if (offer.src_addr == nullptr) return Listens::on_network;
  sockaddr_in four{};
  sockaddr_in6 six{};
  std::memcpy(&four, offer.src_addr, std::min(sizeof four, offer.src_addrlen));
  std::memcpy(&six, offer.src_addr, std::min(sizeof six, offer.src_addrlen));
  const bool loopback = four.sin_family == AF_INET
                            ? ntohl(four.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
                            : IN6_IS_ADDR_LOOPBACK(&six.sin6_addr);
  return loopback ? Listens::on_loopback : Listens::on_network;
}

bool is_software(const fi_info& offer) {
  constexpr std::array<std::string_view, 5> kSoftware{"tcp", "net", "udp", "sockets", "shm"};
  const std::string_view name = offer.fabric_attr->prov_name;
  return std::count(kSoftware.begin(), kSoftware.end(), name.substr(0, name.find(';'))) > 0;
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
  fi_param* parameters = nullptr;
  int count = 0;
  if (::fi_getparams(&parameters, &count) == 0) ::fi_freeparams(parameters);
}

Device device_of(const fi_info& offer) {
  return {
      .library = fmt::format("libfabric {}.{}", FI_MAJOR(::fi_version()), FI_MINOR(::fi_version())),
      .provider = offer.fabric_attr->prov_name,
      .nic = offer.domain_attr->name == nullptr ? "" : offer.domain_attr->name};
}

std::string kind_of(const fi_info& offer) { return offer.fabric_attr->prov_name; }

Status open_best_offer(Scope scope, const Settings& settings,
                       const std::function<Status(Info)>& open) {
  const Info hints = make_hints(scope);
  if (hints == nullptr) return outcome("fi_allocinfo", -FI_ENOMEM);
  fi_info* first = nullptr;
  const int returned = ::fi_getinfo(kApiVersion, nullptr, nullptr, 0, hints.get(), &first);
  if (returned != -FI_ENODATA) PLUMB_TRY(outcome("fi_getinfo", returned));
  const Info offers(first);

  // Unless the user asks for it, a provider that only wraps sockets loses to ucx and tcp.
  const bool hardware_only =
      !settings.transports_named && settings.transports[index_of(TransportId::tcp)];
  const Listens unfit = scope == Scope::node ? Listens::on_network : Listens::on_loopback;
  Status failure;
  for (const fi_info* offer = first; offer != nullptr; offer = offer->next) {
    if (where_it_listens(*offer) == unfit || (hardware_only && is_software(*offer))) continue;
    Info chosen(::fi_dupinfo(offer));
    if (chosen == nullptr) return outcome("fi_dupinfo", -FI_ENOMEM);
    chosen->tx_attr->op_flags = 0;  // Only puts need the costly completion, and they ask for it.
    const Status opened = open(std::move(chosen));
    if (opened.ok()) return {};
    failure.keep_first(opened.within(fmt::format("libfabric's {}", offer->fabric_attr->prov_name)));
  }
  PLUMB_TRY(failure);
  return fail(Code::unreachable,
              "libfabric has no {}provider with messages and RMA {}; compare FI_PROVIDER and the "
              "FI_*_IFACE variables with `fi_info -t FI_EP_RDM`",
              hardware_only ? "hardware " : "",
              scope == Scope::node ? "on loopback" : "that reaches other nodes");
}

}  // namespace plumb::core::ofi
