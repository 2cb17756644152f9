#include "transports/ofi/endpoint.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

#include <algorithm>

#include "wire/codec.hpp"

namespace plumb::core::ofi {
namespace {

// For a provider that has no descriptor to sleep on.
constexpr std::chrono::microseconds kPollingInterval{200};
constexpr std::size_t kCompletionsPerPoll = 16;
// rxm and efa register their pools of buffers at the first traffic.
constexpr std::uint64_t kProviderPinnedBytes = 48 * kMiB;

// These hand out a descriptor that only a thread which polls would signal.
bool has_mute_descriptor(const fi_info& info) {
  return std::string_view(info.fabric_attr->prov_name).starts_with("psm");
}

// Calls a function of libfabric that makes an object, and takes the object.
template <class Object, class Call>
Status make(Owned<Object>& owner, std::string_view name, Call call) {
  Object* made = nullptr;
  PLUMB_TRY(outcome(name, call(&made)));
  owner.reset(made);
  return {};
}

}  // namespace

Result<std::unique_ptr<fabric::Fabric>> Endpoint::open(Scope scope, const Settings& settings) {
  std::unique_ptr<Endpoint> endpoint;
  PLUMB_TRY(open_best_offer(scope, settings, [&](Info offer) {
    auto attempt = std::make_unique<Endpoint>(std::move(offer));
    Status started = attempt->start();
    if (started.ok()) endpoint = std::move(attempt);
    return started;
  }));
  return endpoint;
}

Endpoint::~Endpoint() {
  // Buffers stay registered while receives are posted, unless the regions hang on the endpoint.
  if ((info_->domain_attr->mr_mode & FI_MR_ENDPOINT) == 0) endpoint_.reset();
  operations_.drop_pins();
}

Status Endpoint::start() {
  PLUMB_TRY(make(fabric_, "fi_fabric",
                 [&](auto** made) { return ::fi_fabric(info_->fabric_attr, made, nullptr); }));
  PLUMB_TRY(make(domain_, "fi_domain", [&](auto** made) {
    return ::fi_domain(fabric_.get(), info_.get(), made, nullptr);
  }));
  PLUMB_TRY(open_queue());
  fi_av_attr table{};
  table.type = info_->domain_attr->av_type;
  PLUMB_TRY(make(peers_, "fi_av_open",
                 [&](auto** made) { return ::fi_av_open(domain_.get(), &table, made, nullptr); }));
  PLUMB_TRY(make(endpoint_, "fi_endpoint", [&](auto** made) {
    return ::fi_endpoint(domain_.get(), info_.get(), made, nullptr);
  }));
  fid_ep* const endpoint = endpoint_.get();
  PLUMB_TRY(outcome("fi_ep_bind", ::fi_ep_bind(endpoint, &peers_->fid, 0)));
  PLUMB_TRY(outcome("fi_ep_bind", ::fi_ep_bind(endpoint, &queue_->fid, FI_TRANSMIT | FI_RECV)));
  PLUMB_TRY(outcome("fi_enable", ::fi_enable(endpoint)));
  PLUMB_TRY(read_own_name());

  registrar_ = Registrar(*info_, *domain_, *endpoint);
  constexpr std::size_t kMost = fabric::Segments::kMost;
  limits_ = {.local_segments = std::clamp<std::size_t>(info_->tx_attr->iov_limit, 1, kMost),
             .remote_segments = std::clamp<std::size_t>(info_->tx_attr->rma_iov_limit, 1, kMost),
             .bytes = info_->ep_attr->max_msg_size,
             .needs_pins = registrar_.wants_local_regions()};
  if (limits_.needs_pins) {
    PLUMB_LET(pin, pins_.pin_packets(std::as_writable_bytes(operations_.packets().all())));
    packet_pin_ = std::move(pin);
    packet_descriptor_ = packet_pin_->descriptor();
  }
  for (PostedOperation& receive : receives_) {
    receive.held.packet = operations_.packets().take();
    unposted_.push_back(&receive);
  }
  PLUMB_TRY(post_receives());
  return pins_.fit_into_limit(kProviderPinnedBytes);
}

Status Endpoint::open_queue() {
  fi_cq_attr attributes{};
  attributes.size = fabric::kMaxOperations + kReceivePackets;  // So it cannot overrun.
  attributes.format = FI_CQ_FORMAT_MSG;
  const auto open_with = [&](fi_wait_obj wait) {
    attributes.wait_obj = wait;
    return make(queue_, "fi_cq_open", [&](auto** made) {
      return ::fi_cq_open(domain_.get(), &attributes, made, nullptr);
    });
  };
  if (!has_mute_descriptor(*info_) && open_with(FI_WAIT_FD).ok() &&
      ::fi_control(&queue_->fid, FI_GETWAIT, &wait_fd_) == 0) {
    return {};
  }
  wait_fd_ = -1;
  return open_with(FI_WAIT_NONE);
}

// The address holds the provider's name, the format of endpoint names and the endpoint's name.
Status Endpoint::read_own_name() {
  ByteString name(FI_NAME_MAX);
  std::size_t size = name.size();
  int returned = ::fi_getname(&endpoint_->fid, name.data(), &size);
  name.resize(size);
  if (returned == -FI_ETOOSMALL) returned = ::fi_getname(&endpoint_->fid, name.data(), &size);
  PLUMB_TRY(outcome("fi_getname", returned));
  address_ = WireWriter().put_text(kind_of(*info_)).put(info_->addr_format).put_bytes(name).take();
  return {};
}

Result<ConstBytes> Endpoint::name_in(ConstBytes address) const {
  WireReader reader(address);
  const std::string_view provider = reader.get_text();
  const auto format = reader.get<std::uint32_t>();
  const ConstBytes name = reader.get_bytes();
  if (!reader.finished() || name.empty()) {
    return fail(Code::protocol, "the peer's libfabric address is malformed");
  }
  if (provider != kind_of(*info_) || format != info_->addr_format) {
    return fail(Code::unreachable,
                "the peer uses libfabric's {} (address format {}) and this rank {} ({}); give "
                "every rank the same FI_PROVIDER and kind of interface",
                provider, format, kind_of(*info_), info_->addr_format);
  }
  return name;
}

Result<std::unique_ptr<fabric::Link>> Endpoint::link(ConstBytes address, bool /*same_node*/) {
  PLUMB_LET(name, name_in(address));
  // Providers read the name in place, as a structure or a string: align it, and end it with zeroes.
  ByteString aligned(name.begin(), name.end());
  aligned.resize(name.size() + FI_NAME_MAX);
  fi_addr_t peer = FI_ADDR_NOTAVAIL;
  const int inserted = ::fi_av_insert(peers_.get(), aligned.data(), 1, &peer, 0, nullptr);
  if (inserted != 1) return outcome("fi_av_insert", inserted < 0 ? inserted : -FI_EADDRNOTAVAIL);
  return make_link(*this, peer);
}

Status Endpoint::post_receives() {
  while (!unposted_.empty()) {
    PostedOperation* receive = unposted_.back();
    const ssize_t returned = ::fi_recv(endpoint_.get(), receive->held.packet, fabric::kPacketBytes,
                                       packet_descriptor_, FI_ADDR_UNSPEC, receive);
    if (returned == -FI_EAGAIN) break;
    PLUMB_TRY(outcome("fi_recv", returned));
    unposted_.pop_back();
  }
  return {};
}

Result<bool> Endpoint::send(fi_addr_t peer, std::size_t bytes, const fabric::BatchPtr& batch) {
  PostedOperation& operation = operations_.begin_send();
  const ssize_t returned = ::fi_send(endpoint_.get(), operation.held.packet, bytes,
                                     packet_descriptor_, peer, &operation);
  return note_posted("fi_send", returned, operation, batch);
}

Result<bool> Endpoint::copy(const fabric::Copy& copy, fi_addr_t peer, const RemoteRegion& region,
                            const fabric::BatchPtr& batch) {
  PostedOperation* const begun = operations_.begin_copy(copy);
  if (begun == nullptr) return false;
  PostedOperation& operation = *begun;
  fi_msg_rma message{.msg_iov = operation.local.data(),
                     .desc = operation.descriptors.data(),
                     .iov_count = 0,
                     .addr = peer,
                     .rma_iov = operation.remote.data(),
                     .rma_iov_count = 0,
                     .context = &operation,
                     .data = 0};
  const auto add_local = [&](void* data, std::size_t bytes, void* descriptor) {
    operation.descriptors[message.iov_count] = descriptor;
    operation.local[message.iov_count++] = {data, bytes};
  };
  if (copy.staged) {
    add_local(operation.held.packet, copy.bytes, packet_descriptor_);
  } else {
    void* const descriptor = copy.pin != nullptr ? copy.pin->descriptor() : nullptr;
    for (const auto& [address, bytes] : copy.local.all()) {
      add_local(pointer_to(address), bytes, descriptor);
    }
  }
  for (const auto& [address, bytes] : copy.remote.all()) {
    operation.remote[message.rma_iov_count++] = {region.target_of(address), bytes, region.key()};
  }

  const bool puts = copy.direction == Direction::put;
  // A weaker completion would say that the data has arrived, but not that it is visible.
  const ssize_t returned =
      puts ? ::fi_writemsg(endpoint_.get(), &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
           : ::fi_readmsg(endpoint_.get(), &message, FI_COMPLETION);
  return note_posted(puts ? "fi_writemsg" : "fi_readmsg", returned, operation, batch);
}

Result<bool> Endpoint::note_posted(std::string_view call, ssize_t returned,
                                   PostedOperation& operation, const fabric::BatchPtr& batch) {
  if (returned == 0) {
    operations_.posted(operation, batch);
    return true;
  }
  operations_.cancel(operation);
  switch (-returned) {
    case FI_EAGAIN:
      return false;
    case FI_ECONNABORTED:
    case FI_ECONNREFUSED:
    case FI_ECONNRESET:
    case FI_EHOSTUNREACH:
    case FI_ENOTCONN:
    case FI_ESHUTDOWN:
    case FI_ETIMEDOUT:
      return fabric::broken_link("libfabric", ::fi_strerror(static_cast<int>(-returned)));
    default:
      return outcome(call, returned);
  }
}

Status Endpoint::take_error() {
  fi_cq_err_entry error{};
  const ssize_t returned = ::fi_cq_readerr(queue_.get(), &error, 0);
  if (returned == -FI_EAGAIN) return {};
  if (returned < 0) return outcome("fi_cq_readerr", returned);
  // Without a context it concerns a connection, whose operations each get an error of their own.
  auto* operation = static_cast<PostedOperation*>(error.op_context);
  if (operation == nullptr) return {};
  if (operation->held.batch == nullptr) {
    unposted_.push_back(operation);  // Its sender died in mid-packet, which a lifeline will show.
  } else {
    operations_.end(*operation,
                    fabric::broken_link("libfabric", ::fi_strerror(std::abs(error.err))));
  }
  return {};
}

Result<bool> Endpoint::poll(fabric::PacketSink& sink) {
  std::array<fi_cq_msg_entry, kCompletionsPerPoll> entries;
  const ssize_t count = ::fi_cq_read(queue_.get(), entries.data(), entries.size());
  if (count == -FI_EAVAIL) {
    PLUMB_TRY(take_error());
  } else if (count < 0 && count != -FI_EAGAIN) {
    return outcome("fi_cq_read", count);
  }
  for (ssize_t i = 0; i < count; ++i) {
    auto& operation = *static_cast<PostedOperation*>(entries[i].op_context);
    if (operation.held.batch != nullptr) {
      operations_.end(operation, {});
    } else {
      sink.arrived(ConstBytes(operation.held.packet->bytes).first(entries[i].len));
      unposted_.push_back(&operation);
    }
  }
  if (!unposted_.empty()) PLUMB_TRY(post_receives());
  return count > 0 || count == -FI_EAVAIL;
}

Sleep Endpoint::prepare_to_sleep() {
  if (wait_fd_ < 0 || !unposted_.empty()) return {.fd = wait_fd_, .limit = kPollingInterval};
  fid* queue = &queue_->fid;
  const int returned = ::fi_trywait(fabric_.get(), &queue, 1);
  if (returned == 0) return {.fd = wait_fd_};
  return {.fd = wait_fd_,
          .limit = returned == -FI_EAGAIN ? std::chrono::microseconds(0) : kPollingInterval};
}

}  // namespace plumb::core::ofi
