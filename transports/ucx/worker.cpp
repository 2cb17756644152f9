#include "transports/ucx/worker.hpp"

namespace plumb::core::ucx {
namespace {

constexpr unsigned kPacketHandler = 0;

ByteString copy_of(const void* data, std::size_t size) {
  const auto* bytes = static_cast<const std::byte*>(data);
  return {bytes, bytes + size};
}

class RegisteredMemory final : public Registration {
 public:
  RegisteredMemory(ucp_context_h context, ucp_mem_h memory) : context_(context), memory_(memory) {}
  RegisteredMemory(const RegisteredMemory&) = delete;
  RegisteredMemory& operator=(const RegisteredMemory&) = delete;
  ~RegisteredMemory() override { ::ucp_mem_unmap(context_, memory_); }

  Status pack_key() {
    void* packed = nullptr;
    std::size_t size = 0;
    PLUMB_TRY(outcome("ucp_rkey_pack", ::ucp_rkey_pack(context_, memory_, &packed, &size)));
    key_ = copy_of(packed, size);
    ::ucp_rkey_buffer_release(packed);
    return {};
  }

  ByteString key() const override { return key_; }

 private:
  ucp_context_h context_;
  ucp_mem_h memory_;
  ByteString key_;
};

}  // namespace

Status outcome(std::string_view call, ucs_status_t status) {
  if (status == UCS_OK) return {};
  const Code other = status == UCS_ERR_UNREACHABLE ? Code::unreachable : Code::system;
  return fail(
      status == UCS_ERR_NO_MEMORY ? Code::no_memory : other,
      "{}: {}; compare UCX_TLS and UCX_NET_DEVICES with `ucx_info -d`, and check `ulimit -l`", call,
      ::ucs_status_string(status));
}

Result<std::unique_ptr<fabric::Fabric>> Worker::open(Scope scope, const Settings& /*settings*/) {
  auto worker = std::make_unique<Worker>();
  PLUMB_TRY(worker->make_context(scope));
  PLUMB_TRY(worker->make_worker());
  return worker;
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
  ucp_context_h context = nullptr;
  PLUMB_TRY(outcome("ucp_init", ::ucp_init(&wanted, read, &context)));
  context_.reset(context);
  return {};
}

Status Worker::make_worker() {
  ucp_worker_params_t wanted{};
  wanted.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
  wanted.thread_mode = UCS_THREAD_MODE_SERIALIZED;
  ucp_worker_h worker = nullptr;
  PLUMB_TRY(outcome("ucp_worker_create", ::ucp_worker_create(context_.get(), &wanted, &worker)));
  worker_.reset(worker);

  ucp_worker_attr_t granted{};
  granted.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE | UCP_WORKER_ATTR_FIELD_ADDRESS;
  PLUMB_TRY(outcome("ucp_worker_query", ::ucp_worker_query(worker, &granted)));
  address_ = copy_of(granted.address, granted.address_length);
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
  wanted.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
  wanted.address = static_cast<const ucp_address_t*>(static_cast<const void*>(aligned.data()));
  // Without this mode a NIC's error is fatal; with it, UCX rules out its shared memory.
  if (!same_node) {
    wanted.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    wanted.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    wanted.err_handler.cb = [](void*, ucp_ep_h, ucs_status_t) {};  // Each operation fails too.
  }
  ucp_ep_h peer = nullptr;
  PLUMB_TRY(outcome("ucp_ep_create", ::ucp_ep_create(worker_.get(), &wanted, &peer)));
  return make_link(*this, peer);
}

Result<std::unique_ptr<Registration>> Worker::register_memory(Bytes memory) {
  ucp_mem_map_params_t wanted{};
  wanted.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
  wanted.address = memory.data();
  wanted.length = memory.size();
  ucp_mem_h mapped = nullptr;
  PLUMB_TRY(outcome("ucp_mem_map", ::ucp_mem_map(context_.get(), &wanted, &mapped)));
  auto registration = std::make_unique<RegisteredMemory>(context_.get(), mapped);
  PLUMB_TRY(registration->pack_key());
  return registration;
}

Bytes Worker::blank_packet() {
  if (operations_.next() == nullptr || packets_.next() == nullptr) return {};
  return packets_.next()->bytes;
}

ucp_request_param_t Worker::next_request() const {
  ucp_request_param_t request{};
  request.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
  request.cb.send = on_completion;
  request.user_data = operations_.next();
  return request;
}

Result<bool> Worker::track(std::string_view call, ucs_status_ptr_t request,
                           const fabric::BatchPtr& batch) {
  if (request == nullptr) return true;  // Done already, and no callback follows.
  if (UCS_PTR_IS_ERR(request)) {
    const ucs_status_t status = UCS_PTR_STATUS(request);
    return status == UCS_ERR_NO_MEMORY ? outcome(call, status)
                                       : fabric::broken_link("UCX", ::ucs_status_string(status));
  }
  *operations_.take() = {.owner = this, .batch = batch};
  ++batch->pending;
  return true;
}

Result<bool> Worker::send(ucp_ep_h peer, std::size_t bytes, const fabric::BatchPtr& batch) {
  PostedRequest* const operation = operations_.next();
  ucp_request_param_t request = next_request();
  request.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
  request.flags = UCP_AM_SEND_FLAG_EAGER;
  Result<bool> went = track(
      "ucp_am_send_nbx",
      ::ucp_am_send_nbx(peer, kPacketHandler, nullptr, 0, packets_.next(), bytes, &request), batch);
  if (operation->batch != nullptr) operation->packet = packets_.take();
  return went;
}

Result<bool> Worker::copy(Direction direction, const CopyPiece& piece, ucp_ep_h peer,
                          ucp_rkey_h key, const fabric::BatchPtr& batch) {
  if (operations_.next() == nullptr) return false;
  const ucp_request_param_t request = next_request();
  if (direction == Direction::put) {
    return track("ucp_put_nbx",
                 ::ucp_put_nbx(peer, piece.local, piece.bytes, piece.remote, key, &request), batch);
  }
  return track("ucp_get_nbx",
               ::ucp_get_nbx(peer, piece.local, piece.bytes, piece.remote, key, &request), batch);
}

Result<bool> Worker::flush(ucp_ep_h peer, const fabric::BatchPtr& batch) {
  if (operations_.next() == nullptr) return false;
  const ucp_request_param_t request = next_request();
  return track("ucp_ep_flush_nbx", ::ucp_ep_flush_nbx(peer, &request), batch);
}

void Worker::on_completion(void* request, ucs_status_t status, void* user_data) {
  auto& operation = *static_cast<PostedRequest*>(user_data);
  Worker& owner = *operation.owner;
  operation.batch->end(status == UCS_OK ? Status()
                                        : fabric::broken_link("UCX", ::ucs_status_string(status)));
  if (operation.packet != nullptr) owner.packets_.give_back(operation.packet);
  operation = {};
  owner.operations_.give_back(&operation);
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
