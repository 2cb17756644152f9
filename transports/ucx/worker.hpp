#pragma once

#include <ucp/api/ucp.h>

#include <string_view>

#include "transports/fabric/fabric.hpp"
#include "transports/fabric/operations.hpp"
#include "transports/ucx/device.hpp"
#include "transports/ucx/region.hpp"

namespace plumb::core::ucx {

// A context and a worker of plumb's own, apart from any that a host MPI has.
class Worker final : public fabric::Fabric {
 public:
  static Result<std::unique_ptr<Fabric>> open(Scope scope, const Settings& settings);
  ~Worker() override;

  Device device() const override { return device_of(registrar_.context()); }
  ConstBytes address() const override { return address_; }
  Status probe(ConstBytes /*address*/) const override { return {}; }
  Result<std::unique_ptr<fabric::Link>> link(ConstBytes address, bool same_node) override;
  fabric::Pins& pins() override { return pins_; }
  Bytes blank_packet() override { return operations_.blank_packet(); }
  Result<bool> poll(fabric::PacketSink& sink) override;
  bool has_operations() const override { return operations_.any_under_way(); }
  Sleep prepare_to_sleep() override;

  // For links. False is back-pressure.
  Result<bool> send(ucp_ep_h peer, std::size_t bytes, const fabric::BatchPtr& batch);
  Result<bool> copy(const fabric::Copy& copy, ucp_ep_h peer, ucp_rkey_h key,
                    const fabric::BatchPtr& batch);
  Result<bool> flush(ucp_ep_h peer, const fabric::BatchPtr& batch);
  const fabric::CopyLimits& limits() const { return limits_; }

 private:
  struct PostedRequest {
    Worker* owner = nullptr;
    fabric::Held held;
  };

  Status make_context(Scope scope);
  Status make_worker();

  Status pin_packets();

  // `pin` may be null.
  ucp_request_param_t request_for(PostedRequest& operation, const fabric::PinPtr& pin);
  Result<bool> track(std::string_view call, ucs_status_ptr_t request, PostedRequest& operation,
                     const fabric::BatchPtr& batch);

  static void on_completion(void* request, ucs_status_t status, void* user_data);
  static ucs_status_t on_packet(void* worker, const void* header, std::size_t header_bytes,
                                void* data, std::size_t bytes, const ucp_am_recv_param_t* details);

  fabric::CopyLimits limits_;  // One segment at each end: UCX's puts and gets take no lists.
  fabric::Operations<PostedRequest, fabric::kSendPackets> operations_;
  fabric::PacketSink* sink_ = nullptr;  // Set during poll().
  bool completed_ = false;  // Since the last poll. UCX does not count every completion as work.
  Registrar registrar_;
  fabric::Pins pins_{registrar_};
  fabric::PinPtr packet_pin_;
  std::unique_ptr<ucp_worker, decltype(&::ucp_worker_destroy)> worker_{nullptr,
                                                                       ::ucp_worker_destroy};
  ByteString address_;
  int wait_fd_ = -1;
};

// The endpoint stays the worker's: closing one needs a peer that still answers.
std::unique_ptr<fabric::Link> make_link(Worker& worker, ucp_ep_h peer);

}  // namespace plumb::core::ucx
