#include "transports/ucx/worker.hpp"

#include <algorithm>

namespace plumb::core::ucx {
namespace {

constexpr unsigned kPacketHandler = 0;
// The pools of a worker on one card. With its defaults, UCX 1.13 takes 75 MiB for one peer.
constexpr std::uint64_t kLibraryPinnedBytes = 96 * kMiB;

}  // namespace

Result<std::unique_ptr<fabric::Fabric>> Worker::open(Scope scope, const Settings& /*settings*/) {
  auto worker = std::make_unique<Worker>();
  PLUMB_TRY(worker->make_context(scope));
  if (worker->limits_.needs_pins) PLUMB_TRY(worker->pin_packets());
  PLUMB_TRY(worker->make_worker());
  return worker;
}

Worker::~Worker() {
  worker_.reset();  // Completes operations.
  operations_.drop_pins();
}

Status Worker::make_context(Scope scope) {
  ucp_config_t* read = nullptr;
  PLUMB_TRY(outcome("ucp_config_read", ::ucp_config_read(nullptr, nullptr, &read)));
  const std::unique_ptr<ucp_config_t, decltype(&::ucp_config_release)> config(read,
                                                                              ::ucp_config_release);
  if (scope == Scope::node) {
    PLUMB_TRY(outcome("ucp_config_modify", ::ucp_config_modify(read, "NET_DEVICES", "lo")));
  }
  ucp_params_t wanted{};
  wanted.field_mask = UCP_PARAM_FIELD_FEATURES;
  wanted.features = UCP_FEATURE_RMA | UCP_FEATURE_AM | UCP_FEATURE_WAKEUP;
  // UCX would register a local buffer itself, but anew for each copy, and fail if it could not.
  limits_.needs_pins = scope == Scope::network && has_rdma_hardware();
  return outcome("ucp_init", registrar_.start(wanted, *read, limits_.needs_pins));
}

Status Worker::pin_packets() {
  const Bytes packets = std::as_writable_bytes(operations_.packets().all());
  PLUMB_LET(pin, pins_.pin_packets(packets));
  packet_pin_ = std::move(pin);
  const std::uint64_t cards = std::max<std::uint64_t>(pins_.pinned_by_kernel() / packets.size(), 1);
  return pins_.fit_into_limit(cards * kLibraryPinnedBytes, cards);
}

Status Worker::make_worker() {
  ucp_worker_params_t wanted{};
  wanted.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
  wanted.thread_mode = UCS_THREAD_MODE_SERIALIZED;
  ucp_worker_h worker = nullptr;
  PLUMB_TRY(
      outcome("ucp_worker_create", ::ucp_worker_create(registrar_.context(), &wanted, &worker)));
  worker_.reset(worker);

  ucp_worker_attr_t granted{};
  granted.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE | UCP_WORKER_ATTR_FIELD_ADDRESS;
  PLUMB_TRY(outcome("ucp_worker_query", ::ucp_worker_query(worker, &granted)));
  const auto* address = static_cast<const std::byte*>(static_cast<const void*>(granted.address));
  address_.assign(address, address + granted.address_length);
  ::ucp_worker_release_address(worker, granted.address);
  if (granted.thread_mode == UCS_THREAD_MODE_SINGLE) {
    return fail(Code::unreachable, "this UCX serves only one thread; build it with --enable-mt");
  }

  ucp_am_handler_param_t handler{};
  handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                       UCP_AM_HANDLER_PARAM_FIELD_ARG | UCP_AM_HANDLER_PARAM_FIELD_FLAGS;
  handler.id = kPacketHandler;
  handler.flags = UCP_AM_FLAG_WHOLE_MSG;
  handler.cb = on_packet;
  handler.arg = this;
  PLUMB_TRY(outcome("ucp_worker_set_am_recv_handler",
                    ::ucp_worker_set_am_recv_handler(worker, &handler)));
  return outcome("ucp_worker_get_efd", ::ucp_worker_get_efd(worker, &wait_fd_));
}

Result<std::unique_ptr<fabric::Link>> Worker::link(ConstBytes address, bool same_node) {
  const ByteString aligned(address.begin(), address.end());
  ucp_ep_params_t wanted{};
  wanted.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER;
  wanted.address = static_cast<const ucp_address_t*>(static_cast<const void*>(aligned.data()));
  // In the mode for failing peers, UCX rules out its shared memory.
  wanted.err_mode = same_node ? UCP_ERR_HANDLING_MODE_NONE : UCP_ERR_HANDLING_MODE_PEER;
  // Without a handler a NIC's error is fatal, and UCX uses the NIC within a node too. It has
  // nothing to do, since operations and lifelines report the failure.
  wanted.err_handler.cb = [](void*, ucp_ep_h, ucs_status_t) {};
  ucp_ep_h peer = nullptr;
  PLUMB_TRY(outcome("ucp_ep_create", ::ucp_ep_create(worker_.get(), &wanted, &peer)));
  return make_link(*this, peer);
}

ucp_request_param_t Worker::request_for(PostedRequest& operation, const fabric::PinPtr& pin) {
  operation.owner = this;
  ucp_request_param_t request{};
  request.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
  request.cb.send = on_completion;
  request.user_data = &operation;
  if (pin != nullptr) {
    request.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
    request.memh = static_cast<ucp_mem_h>(pin->descriptor());
  }
  return request;
}

Result<bool> Worker::track(std::string_view call, ucs_status_ptr_t request,
                           PostedRequest& operation, const fabric::BatchPtr& batch) {
  if (UCS_PTR_IS_ERR(request)) {
    operations_.cancel(operation);
    const ucs_status_t status = UCS_PTR_STATUS(request);
    return status == UCS_ERR_NO_MEMORY ? outcome(call, status)
                                       : fabric::broken_link("UCX", ::ucs_status_string(status));
  }
  operations_.posted(operation, batch);
  if (request == nullptr) operations_.end(operation, {});  // Done already: no callback follows.
  return true;
}

Result<bool> Worker::send(ucp_ep_h peer, std::size_t bytes, const fabric::BatchPtr& batch) {
  PostedRequest& operation = operations_.begin_send();
  ucp_request_param_t request = request_for(operation, packet_pin_);
  request.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
  request.flags = UCP_AM_SEND_FLAG_EAGER;
  ucs_status_ptr_t sent =
      ::ucp_am_send_nbx(peer, kPacketHandler, nullptr, 0, operation.held.packet, bytes, &request);
  return track("ucp_am_send_nbx", sent, operation, batch);
}

Result<bool> Worker::copy(const fabric::Copy& copy, ucp_ep_h peer, ucp_rkey_h key,
                          const fabric::BatchPtr& batch) {
  PostedRequest* const operation = operations_.begin_copy(copy);
  if (operation == nullptr) return false;
  const ucp_request_param_t request = request_for(*operation, copy.staged ? packet_pin_ : copy.pin);
  std::byte* const local =
      copy.staged ? operation->held.packet->bytes.data() : pointer_to(copy.local.all()[0].address);
  const std::uint64_t remote = copy.remote.all()[0].address;
  if (copy.direction == Direction::put) {
    return track("ucp_put_nbx", ::ucp_put_nbx(peer, local, copy.bytes, remote, key, &request),
                 *operation, batch);
  }
  return track("ucp_get_nbx", ::ucp_get_nbx(peer, local, copy.bytes, remote, key, &request),
               *operation, batch);
}

Result<bool> Worker::flush(ucp_ep_h peer, const fabric::BatchPtr& batch) {
  PostedRequest* const operation = operations_.begin_flush();
  if (operation == nullptr) return false;
  const ucp_request_param_t request = request_for(*operation, nullptr);
  return track("ucp_ep_flush_nbx", ::ucp_ep_flush_nbx(peer, &request), *operation, batch);
}

void Worker::on_completion(void* request, ucs_status_t status, void* user_data) {
  auto& operation = *static_cast<PostedRequest*>(user_data);
  Worker& owner = *operation.owner;
  owner.operations_.end(operation, status == UCS_OK
                                       ? Status()
                                       : fabric::broken_link("UCX", ::ucs_status_string(status)));
  owner.completed_ = true;
  ::ucp_request_free(request);
}

ucs_status_t Worker::on_packet(void* worker, const void* /*header*/, std::size_t /*header_bytes*/,
                               void* data, std::size_t bytes, const ucp_am_recv_param_t* details) {
  fabric::PacketSink* sink = static_cast<Worker*>(worker)->sink_;
  // Peers send eagerly. The sink is null only while the worker is being destroyed.
  if (sink != nullptr && (details->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) == 0) {
    sink->arrived({static_cast<const std::byte*>(data), bytes});
  }
  return UCS_OK;
}

Result<bool> Worker::poll(fabric::PacketSink& sink) {
  sink_ = &sink;
  const bool worked = ::ucp_worker_progress(worker_.get()) > 0;
  sink_ = nullptr;
  return std::exchange(completed_, false) || worked;
}

Sleep Worker::prepare_to_sleep() {
  if (!completed_ && ::ucp_worker_arm(worker_.get()) == UCS_OK) return {.fd = wait_fd_};
  return {.fd = wait_fd_, .limit = std::chrono::microseconds(0)};
}

}  // namespace plumb::core::ucx
