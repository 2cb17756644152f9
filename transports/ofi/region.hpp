#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "transports/fabric/pins.hpp"
#include "transports/ofi/provider.hpp"

// Memory registration, in whichever way the provider's FI_MR_ bits ask for.

namespace plumb::core::ofi {

// A peer's registration, as this process names it in a copy.
class RemoteRegion {
 public:
  RemoteRegion(const RemoteRegion&) = delete;
  RemoteRegion& operator=(const RemoteRegion&) = delete;
  RemoteRegion() = default;
  ~RemoteRegion();

  std::uint64_t key() const { return key_; }
  std::uint64_t target_of(std::uint64_t address) const { return address + shift_; }

 private:
  friend class Registrar;
  std::uint64_t key_ = 0;
  std::uint64_t shift_ = 0;
  fid_domain* mapped_in_ = nullptr;  // Set for a raw key.
};

class Registrar final : public fabric::Pinner {
 public:
  Registrar() = default;
  Registrar(const fi_info& info, fid_domain& domain, fid_ep& endpoint)
      : mode_(info.domain_attr->mr_mode), domain_(&domain), endpoint_(&endpoint) {}

  bool wants_local_regions() const { return has(FI_MR_LOCAL); }

  Result<Handle> pin(Bytes memory, fabric::PinUse use) override;
  void unpin(Handle handle, Bytes memory) override;
  Result<ByteString> key_of(Handle handle, Bytes memory) override;
  // `key` is a peer's Registration::key().
  Status import(ConstBytes key, RemoteRegion& region) const;

 private:
  bool has(int bit) const { return (mode_ & bit) != 0; }

  int mode_ = 0;
  fid_domain* domain_ = nullptr;
  fid_ep* endpoint_ = nullptr;
  std::uint32_t last_key_ = 0;  // Some providers' keys have 32 bits.
};

}  // namespace plumb::core::ofi
