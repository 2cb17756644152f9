#include "bootstrap/protocols.hpp"

#include "base/settings.hpp"

namespace plumb::core {

Result<std::vector<ByteString>> Exchange::all_gather(ConstBytes mine) {
  std::vector<ByteString> all;
  PLUMB_TRY(gather(mine, everybody, [&all](int /*rank*/, ConstBytes bytes) {
    all.emplace_back(bytes.begin(), bytes.end());
  }));
  return all;
}

std::chrono::milliseconds start_up_limit() {
  // A rank with a bad setting still has to meet the others, to tell them so.
  return settings().ok() ? settings()->timeout : std::chrono::minutes(1);
}

Status start_up_timed_out(std::string_view awaited) {
  return fail(Code::peer_failed,
              "start-up timed out after {} s of waiting for {}; check that every rank starts "
              "plumb, or raise PLUMB_TIMEOUT",
              std::chrono::duration<double>(start_up_limit()).count(), awaited);
}

Status check_contribution(int rank, std::size_t bytes) {
  if (bytes <= kMaxContribution) return {};
  return fail(Code::limit,
              "rank {} has more than {} bytes of addresses to publish; allow fewer transports "
              "(PLUMB_TRANSPORTS) or interfaces (PLUMB_TCP_INTERFACES)",
              rank, kMaxContribution);
}

}  // namespace plumb::core
