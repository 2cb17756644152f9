#pragma once

#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include <string>

#include "transports/fabric/fabric.hpp"
#include "transports/fabric/operations.hpp"
#include "transports/ofi/provider.hpp"
#include "transports/ofi/region.hpp"

namespace plumb::core::ofi {

// One reliable, connectionless endpoint of libfabric, and the operations under way on it.
class Endpoint final : public fabric::Fabric {
 public:
  static Result<std::unique_ptr<Fabric>> open(Scope scope, const Settings& settings);
  explicit Endpoint(Info info) : info_(std::move(info)) {}
  ~Endpoint() override;

  Device device() const override { return device_of(*info_); }
  ConstBytes address() const override { return address_; }
  Status probe(ConstBytes address) const override { return name_in(address).status(); }
  Result<std::unique_ptr<fabric::Link>> link(ConstBytes address, bool same_node) override;
  fabric::Pins& pins() override { return pins_; }
  Bytes blank_packet() override { return operations_.blank_packet(); }
  Result<bool> poll(fabric::PacketSink& sink) override;
  bool has_operations() const override { return operations_.any_under_way(); }
  Sleep prepare_to_sleep() override;

  // For links. False is back-pressure.
  Result<bool> send(fi_addr_t peer, std::size_t bytes, const fabric::BatchPtr& batch);
  Result<bool> copy(const fabric::Copy& copy, fi_addr_t peer, const RemoteRegion& region,
                    const fabric::BatchPtr& batch);
  const fabric::CopyLimits& limits() const { return limits_; }
  const Registrar& registrar() const { return registrar_; }

 private:
  static constexpr std::size_t kReceivePackets = 32;

  // Its address is the context of a call.
  struct PostedOperation {
    fi_context2 reserved{};  // Comes first: under FI_CONTEXT and FI_CONTEXT2 it is the provider's.
    fabric::Held held;       // Without a batch for a receive.
    // opx may read a copy's lists until it completes.
    std::array<iovec, fabric::Segments::kMost> local{};
    std::array<void*, fabric::Segments::kMost> descriptors{};
    std::array<fi_rma_iov, fabric::Segments::kMost> remote{};
  };
  using Operations = fabric::Operations<PostedOperation, fabric::kSendPackets + kReceivePackets>;

  Status start();
  Status open_queue();
  Status read_own_name();
  Result<ConstBytes> name_in(ConstBytes address) const;

  Status post_receives();
  Result<bool> note_posted(std::string_view call, ssize_t returned, PostedOperation& operation,
                           const fabric::BatchPtr& batch);
  Status take_error();

  Info info_;
  ByteString address_;
  fabric::CopyLimits limits_;
  Operations operations_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_cq> queue_;
  Owned<fid_av> peers_;
  Owned<fid_ep> endpoint_;
  Registrar registrar_;
  fabric::Pins pins_{registrar_};
  fabric::PinPtr packet_pin_;
  void* packet_descriptor_ = nullptr;
  int wait_fd_ = -1;

  std::array<PostedOperation, kReceivePackets> receives_;
  std::vector<PostedOperation*> unposted_;  // Of receives_.
};

// The link to an entry of the endpoint's address vector.
std::unique_ptr<fabric::Link> make_link(Endpoint& endpoint, fi_addr_t peer);

}  // namespace plumb::core::ofi
