// Replaces fi_getinfo inside a copy of the plugin, and puts an offer first that the real provider
// fails to open: its port on loopback is taken.

#include <dlfcn.h>
#include <netinet/in.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <cstring>

#include "transports/tcp/ip_address.hpp"

int fi_getinfo(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
               const fi_info* hints, fi_info** info) {
  using namespace plumb::core::tcp;
  const auto real = reinterpret_cast<decltype(&fi_getinfo)>(::dlsym(RTLD_NEXT, "fi_getinfo"));
  if (const int returned = real(version, node, service, flags, hints, info)) return returned;

  SocketAddress taken = IpEndpoint{IpAddress::loopback()}.for_socket();
  socklen_t size = sizeof(sockaddr_in);
  const int listener = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (::bind(listener, &taken.any, size) != 0 || ::listen(listener, 1) != 0 ||
      ::getsockname(listener, &taken.any, &size) != 0) {
    return -FI_EOTHER;
  }
  for (const fi_info* offer = *info; offer != nullptr; offer = offer->next) {
    if (offer->addr_format != FI_SOCKADDR_IN) continue;
    fi_info* const blocked = ::fi_dupinfo(offer);
    std::memcpy(blocked->src_addr, &taken, size);
    blocked->next = *info;
    *info = blocked;
    break;
  }
  return 0;
}
