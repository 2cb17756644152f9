#pragma once

#include <ucp/api/ucp.h>

#include "transports/fabric/pins.hpp"

namespace plumb::core::ucx {

// The outcome of UCX's function `call`.
Status outcome(std::string_view call, ucs_status_t status);

// Registers memory with one context of UCX.
//
// Before 1.14, a put or get ignores the registration that it is given, and finds one only in UCX's
// own cache. That cache needs memory events, for which UCX would patch mmap. So where the events
// are off, this context alone is told that they come from outside, and each registration of plumb's
// sends one as it begins and as it ends. Every buffer that the context meets must then be
// registered here first, and no entry outlasts that.
class Registrar final : public fabric::Pinner {
 public:
  // Makes the context. `has_card`: its transports may register memory.
  ucs_status_t start(const ucp_params_t& wanted, const ucp_config_t& config, bool has_card);
  ucp_context_h context() const { return context_.get(); }

  Result<Handle> pin(Bytes memory, fabric::PinUse use) override;
  void unpin(Handle handle, Bytes memory) override;
  Result<ByteString> key_of(Handle handle, Bytes memory) override;

 private:
  void clear_cache(Bytes memory) const;

  std::unique_ptr<ucp_context, decltype(&::ucp_cleanup)> context_{nullptr, ::ucp_cleanup};
  bool sends_events_ = false;
};

}  // namespace plumb::core::ucx
