#pragma once

#include <ucp/api/ucp.h>

#include <string_view>

#include "transports/fabric/fabric.hpp"
#include "transports/fabric/pool.hpp"
#include "transports/ucx/device.hpp"

namespace plumb::core::ucx {

// The outcome of UCX's function `call`.
Status outcome(std::string_view call, ucs_status_t status);

// A context and a worker of plumb's own, apart from any that a host MPI has.
class Worker final : public fabric::Fabric {
 public:
  static Result<std::unique_ptr<Fabric>> open(Scope scope, const Settings& settings);

  Device device() const override { return device_of(context_.get()); }
  ConstBytes address() const override { return address_; }
  Status probe(ConstBytes /*address*/) const override { return {}; }
  Result<std::unique_ptr<fabric::Link>> link(ConstBytes address, bool same_node) override;
  Result<std::unique_ptr<Registration>> register_memory(Bytes memory) override;
  Bytes blank_packet() override;
  Result<bool> poll(fabric::PacketSink& sink) override;
  bool has_operations() const override { return operations_.any_out(); }
  Sleep prepare_to_sleep() override;

  // For links. False is back-pressure.
  Result<bool> send(ucp_ep_h peer, std::size_t bytes, const fabric::BatchPtr& batch);
  Result<bool> copy(Direction direction, const CopyPiece& piece, ucp_ep_h peer, ucp_rkey_h key,
                    const fabric::BatchPtr& batch);
  Result<bool> flush(ucp_ep_h peer, const fabric::BatchPtr& batch);

 private:
  struct PostedRequest {
    Worker* owner = nullptr;
    fabric::BatchPtr batch;
    fabric::Packet* packet = nullptr;
  };

  Status make_context(Scope scope);
  Status make_worker();

  // For a call whose request, if it returns one, will be the pool's next operation.
  ucp_request_param_t next_request() const;
  Result<bool> track(std::string_view call, ucs_status_ptr_t request,
                     const fabric::BatchPtr& batch);

  static void on_completion(void* request, ucs_status_t status, void* user_data);
  static ucs_status_t on_packet(void* worker, const void* header, std::size_t header_bytes,
                                void* data, std::size_t bytes, const ucp_am_recv_param_t* details);

  // The pools come first: destroying the worker completes operations.
  fabric::Pool<fabric::Packet, fabric::kSendPackets> packets_;
  fabric::Pool<PostedRequest, fabric::kMaxOperations> operations_;
  fabric::PacketSink* sink_ = nullptr;  // Set during poll().
  bool completed_ = false;  // Since the last poll. UCX does not count every completion as work.
  std::unique_ptr<ucp_context, decltype(&::ucp_cleanup)> context_{nullptr, ::ucp_cleanup};
  std::unique_ptr<ucp_worker, decltype(&::ucp_worker_destroy)> worker_{nullptr,
                                                                       ::ucp_worker_destroy};
  ByteString address_;
  int wait_fd_ = -1;
};

// The endpoint stays the worker's: closing one needs a peer that still answers.
std::unique_ptr<fabric::Link> make_link(Worker& worker, ucp_ep_h peer);

}  // namespace plumb::core::ucx
