#include "transports/ucx/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>

namespace plumb::core::ucx {
namespace {

// UCX has no call that lists a context's resources, but it prints them.
std::string printed_info(ucp_context_h context) {
  char* text = nullptr;
  std::size_t size = 0;
  std::FILE* const stream = ::open_memstream(&text, &size);
  if (stream == nullptr) return {};
  ::ucp_context_print_info(context, stream);
  const bool written = std::fclose(stream) == 0;
  const std::unique_ptr<char, decltype(&std::free)> owner(text, std::free);
  return written ? std::string(text, size) : std::string();
}

}  // namespace

Device device_of(ucp_context_h context) {
  const std::string info = printed_info(context);
  std::set<std::string_view> transports;
  std::set<std::string_view> nics;
  for (std::string_view rest = info; !rest.empty();) {
    // "#      resource 2  :  md 1  dev 1  flags -- rc_verbs/mlx5_0:1"
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const std::string_view resource = line.substr(line.rfind(' ') + 1);
    const std::size_t slash = resource.find('/');
    if (line.find(" resource ") == std::string_view::npos || slash == std::string_view::npos) {
      continue;
    }
    transports.insert(resource.substr(0, slash));
    const std::string_view nic = resource.substr(slash + 1);
    if (!nic.starts_with("memory")) nics.insert(nic);
  }
  return {.library = fmt::format("UCX {}", ::ucp_get_version_string()),
          .provider = fmt::to_string(fmt::join(transports, ",")),
          .nic = fmt::to_string(fmt::join(nics, ","))};
}

}  // namespace plumb::core::ucx
