#include "transports/ofi/region.hpp"

#include <rdma/fi_errno.h>

#include <cstring>

#include "wire/codec.hpp"

namespace plumb::core::ofi {
namespace {

std::uint64_t access_for(fabric::PinUse use) {
  constexpr std::uint64_t kLocal = FI_READ | FI_WRITE;
  if (use == fabric::PinUse::source) return FI_WRITE;
  if (use == fabric::PinUse::packets) return kLocal | FI_SEND | FI_RECV;
  return use == fabric::PinUse::exposed ? kLocal | FI_REMOTE_READ | FI_REMOTE_WRITE : kLocal;
}

Result<std::vector<std::uint8_t>> raw_key_of(fid_mr& region, std::uint64_t& base) {
  std::vector<std::uint8_t> key(sizeof(std::uint64_t));
  std::size_t size = key.size();
  int returned = ::fi_mr_raw_attr(&region, &base, key.data(), &size, 0);
  key.resize(size);
  if (returned == -FI_ETOOSMALL) returned = ::fi_mr_raw_attr(&region, &base, key.data(), &size, 0);
  PLUMB_TRY(outcome("fi_mr_raw_attr", returned));
  return key;
}

}  // namespace

RemoteRegion::~RemoteRegion() {
  if (mapped_in_ != nullptr) ::fi_mr_unmap_key(mapped_in_, key_);
}

Result<fabric::Pinner::Handle> Registrar::pin(Bytes memory, fabric::PinUse use) {
  const std::uint64_t access = access_for(use);
  fid_mr* made = nullptr;
  int returned = 0;
  do {  // The key can be in use once the count has wrapped.
    returned = ::fi_mr_reg(domain_, memory.data(), memory.size(), access, /*offset=*/0, ++last_key_,
                           /*flags=*/0, &made, nullptr);
  } while (returned == -FI_ENOKEY && !has(FI_MR_PROV_KEY));
  // The kernel's answer where the limit on locked memory is 0.
  PLUMB_TRY(outcome("fi_mr_reg", returned == -EPERM ? -FI_ENOMEM : returned));
  Owned<fid_mr> region(made);
  if (has(FI_MR_ENDPOINT)) {
    PLUMB_TRY(outcome("fi_mr_bind", ::fi_mr_bind(made, &endpoint_->fid, 0)));
    PLUMB_TRY(outcome("fi_mr_enable", ::fi_mr_enable(made)));
  }
  return Handle{region.release(), ::fi_mr_desc(made)};
}

void Registrar::unpin(Handle handle, Bytes /*memory*/) {
  CloseObject()(static_cast<fid_mr*>(handle.region));
}

// The key holds the memory's address, the number by which copies name its first byte, and the
// provider's key.
Result<ByteString> Registrar::key_of(Handle handle, Bytes memory) {
  auto* const region = static_cast<fid_mr*>(handle.region);
  const std::uint64_t address = address_of(memory.data());
  std::uint64_t base = has(FI_MR_VIRT_ADDR) ? address : 0;
  WireWriter key;
  if (has(FI_MR_RAW)) {
    PLUMB_LET(raw, raw_key_of(*region, base));
    key.put(address).put(base).put_bytes(std::as_bytes(std::span(raw)));
  } else {
    key.put(address).put(base).put(::fi_mr_key(region));
  }
  return key.take();
}

Status Registrar::import(ConstBytes key, RemoteRegion& region) const {
  WireReader reader(key);
  const auto address = reader.get<std::uint64_t>();
  const auto base = reader.get<std::uint64_t>();
  const ConstBytes own = has(FI_MR_RAW) ? reader.get_bytes() : reader.get_raw(sizeof region.key_);
  if (!reader.finished() || own.empty()) {
    return fail(Code::protocol, "the key of the peer's window is malformed");
  }
  region.shift_ = base - address;
  if (!has(FI_MR_RAW)) {
    region.key_ = load_le<std::uint64_t>(own.data());
    return {};
  }
  std::vector<std::uint8_t> raw(own.size());
  std::memcpy(raw.data(), own.data(), own.size());
  PLUMB_TRY(outcome("fi_mr_map_raw",
                    ::fi_mr_map_raw(domain_, base, raw.data(), raw.size(), &region.key_, 0)));
  region.mapped_in_ = domain_;
  return {};
}

}  // namespace plumb::core::ofi
