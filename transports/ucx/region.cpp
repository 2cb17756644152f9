#include "transports/ucx/region.hpp"

#include <ucm/api/ucm.h>

#include "transports/fabric/lock_limit.hpp"

namespace plumb::core::ucx {
namespace {

bool copies_ignore_registrations() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  ::ucp_get_version(&major, &minor, &release);
  return major == 1 && minor < 14;
}

}  // namespace

Status outcome(std::string_view call, ucs_status_t status) {
  if (status == UCS_OK) return {};
  const Code other = status == UCS_ERR_UNREACHABLE ? Code::unreachable : Code::system;
  return fail(
      status == UCS_ERR_NO_MEMORY ? Code::no_memory : other,
      "{}: {}; compare UCX_TLS and UCX_NET_DEVICES with `ucx_info -d`, and check `ulimit -l`", call,
      ::ucs_status_string(status));
}

ucs_status_t Registrar::start(const ucp_params_t& wanted, const ucp_config_t& config,
                              bool has_card) {
  constexpr int kEvents = UCM_EVENT_VM_UNMAPPED | UCM_EVENT_MEM_TYPE_FREE;
  sends_events_ = has_card && copies_ignore_registrations() && ucm_global_opts.enable_events == 0;
  if (sends_events_) {
    ::ucm_set_external_event(kEvents);
    ucm_global_opts.enable_events = 1;
  }
  ucp_context_h context = nullptr;
  const ucs_status_t status = ::ucp_init(&wanted, &config, &context);
  if (status == UCS_OK) context_.reset(context);
  if (sends_events_) {  // A context that a host makes later must not trust them.
    ucm_global_opts.enable_events = 0;
    ::ucm_unset_external_event(kEvents);
  }
  return status;
}

void Registrar::clear_cache(Bytes memory) const {
  if (sends_events_) ::ucm_vm_munmap(memory.data(), memory.size());
}

Result<fabric::Pinner::Handle> Registrar::pin(Bytes memory, fabric::PinUse /*use*/) {
  ucp_mem_map_params_t wanted{};
  wanted.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
  wanted.address = memory.data();
  wanted.length = memory.size();
  clear_cache(memory);
  ucp_mem_h mapped = nullptr;
  ucs_status_t status = ::ucp_mem_map(context(), &wanted, &mapped);
  // UCX reports every refusal of the card in this way.
  if (status == UCS_ERR_IO_ERROR && fabric::LockLimit::read().bytes) status = UCS_ERR_NO_MEMORY;
  PLUMB_TRY(outcome("ucp_mem_map", status));
  return Handle{mapped, mapped};
}

void Registrar::unpin(Handle handle, Bytes memory) {
  // First, so that the last user of the cache's entry deregisters it at once.
  clear_cache(memory);
  ::ucp_mem_unmap(context(), static_cast<ucp_mem_h>(handle.region));
}

Result<ByteString> Registrar::key_of(Handle handle, Bytes /*memory*/) {
  void* packed = nullptr;
  std::size_t size = 0;
  PLUMB_TRY(
      outcome("ucp_rkey_pack",
              ::ucp_rkey_pack(context(), static_cast<ucp_mem_h>(handle.region), &packed, &size)));
  const std::unique_ptr<void, decltype(&::ucp_rkey_buffer_release)> owner(
      packed, ::ucp_rkey_buffer_release);
  const auto* bytes = static_cast<const std::byte*>(packed);
  return ByteString(bytes, bytes + size);
}

}  // namespace plumb::core::ucx
