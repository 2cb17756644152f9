// The strict transport in the place of ofi, at the alignment that PLUMB_TEST_ALIGNMENT gives.

#include "transports/plugin/plugin.hpp"

#include <cstdlib>

#include "base/report.hpp"
#include "base/text.hpp"
#include "tests/strict/strict_transport.hpp"

namespace plumb::core {
namespace {

Result<std::unique_ptr<Transport>> open_from_environment(const TransportContext& context) {
  const char* text = std::getenv("PLUMB_TEST_ALIGNMENT");
  const auto alignment = Alignment::from(parse_size(text != nullptr ? text : "").value_or(0));
  if (!alignment) return fail(Code::setting, "set PLUMB_TEST_ALIGNMENT to a power of two");
  report_line(fmt::format("strict transport: alignment {}", alignment->bytes()));
  return open_strict(*alignment, context);
}

}  // namespace
}  // namespace plumb::core

const plumb::core::Plugin plumb_plugin{.open = plumb::core::open_from_environment};
