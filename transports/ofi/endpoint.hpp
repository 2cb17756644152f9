#pragma once

#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include <string>

#include "transports/fabric/fabric.hpp"
#include "transports/fabric/pool.hpp"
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
  Result<std::unique_ptr<Registration>> register_memory(Bytes memory) override {
    return registrar_.register_memory(memory);
  }
  Bytes blank_packet() override;
  Result<bool> poll(fabric::PacketSink& sink) override;
  bool has_operations() const override { return operations_.any_out(); }
  Sleep prepare_to_sleep() override;

  // For links. False is back-pressure.
  Result<bool> send(fi_addr_t peer, std::size_t bytes, const fabric::BatchPtr& batch);
  Result<bool> copy(Direction direction, std::byte* local, fi_addr_t peer, const fi_rma_iov& remote,
                    const fabric::BatchPtr& batch);
  std::size_t largest_copy() const { return info_->ep_attr->max_msg_size; }
  const Registrar& registrar() const { return registrar_; }

 private:
  static constexpr std::size_t kReceivePackets = 32;

  // Its address is the context of a call.
  struct PostedOperation {
    fi_context2 reserved{};  // Comes first: under FI_CONTEXT and FI_CONTEXT2 it is the provider's.
    fabric::BatchPtr batch;  // Null for a receive.
    fabric::Packet* packet = nullptr;
    Bytes result;          // Where a get that was staged in the packet belongs.
    Owned<fid_mr> region;  // Of the program's buffer, for this operation only.
  };

  Status start();
  Status open_queue();
  Status read_own_name();
  Result<ConstBytes> name_in(ConstBytes address) const;

  Status post_receives();
  Result<bool> note_posted(std::string_view call, ssize_t returned, PostedOperation& operation,
                           const fabric::BatchPtr& batch);
  void release(PostedOperation& operation);
  void complete(PostedOperation& operation, const Status& status);
  Status take_error();

  Info info_;
  ByteString address_;
  fabric::Pool<fabric::Packet, fabric::kSendPackets + kReceivePackets> packets_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_cq> queue_;
  Owned<fid_av> peers_;
  Owned<fid_ep> endpoint_;
  Registrar registrar_;
  Owned<fid_mr> packet_region_;
  void* packet_descriptor_ = nullptr;
  int wait_fd_ = -1;

  fabric::Pool<PostedOperation, fabric::kMaxOperations> operations_;
  std::array<PostedOperation, kReceivePackets> receives_;
  std::vector<PostedOperation*> unposted_;  // Of receives_.
};

// The link to an entry of the endpoint's address vector.
std::unique_ptr<fabric::Link> make_link(Endpoint& endpoint, fi_addr_t peer);

}  // namespace plumb::core::ofi
