// Makes libfabric's tcp;ofi_rxm demand what the providers of real NICs do, and aborts if the plugin
// does not comply. This file replaces fi_getinfo and fi_fabric inside a copy of the plugin; all
// other calls go through tables of functions, which it patches.
//
// PLUMB_TEST_DEMANDS lists the modes, and these habits:
//   small    copies of at most kSmallCopy bytes
//   fickle   refuses every third call, and reports completions in reverse
//   lists    takes 4 segments at each end of a copy, and otherwise 1
//   tight    refuses to hold more than 2.5 MiB registered
//   cut_off  refuses every send, as rxm does while it cannot connect

#include <dlfcn.h>
#include <fmt/core.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "base/bytes.hpp"
#include "base/report.hpp"
#include "tests/fabrics/demanding_regions.hpp"

namespace plumb::core::demanding {
namespace {

constexpr std::size_t kSmallCopy = 20'000;
constexpr std::byte kScribble{0xc5};

// The provider's own tables, and the patched copies that take their place.
template <class Table>
struct Patch {
  Table own;
  Table patched;

  Table& install(Table*& table) {
    own = patched = *table;
    table = &patched;
    return patched;
  }
};
Patch<fi_ops_fabric> fabric_calls;
Patch<fi_ops_domain> domain_calls;
Patch<fi_ops_cq> queue_calls;
Patch<fi_ops_msg> message_calls;
Patch<fi_ops_rma> rma_calls;

// By context, with the descriptor of the buffer. Never destroyed: exit handlers may call plumb.
auto& under_way = *new std::map<void*, void*>;

std::uint64_t demanded_modes() {
  return (demands("context") ? FI_CONTEXT : 0) | (demands("context2") ? FI_CONTEXT2 : 0);
}

std::size_t most_segments() { return demands("lists") ? 4 : 1; }

Bytes reserved_part(void* context) {
  static const std::size_t kSize = demands("context2")  ? sizeof(fi_context2)
                                   : demands("context") ? sizeof(fi_context)
                                                        : 0;
  return {static_cast<std::byte*>(context), kSize};
}

template <class Call>
ssize_t post(iovec buffer, void* descriptor, std::uint64_t access, void* context, Call call) {
  static const bool kFickle = demands("fickle");
  static unsigned calls = 0;
  check_buffer(buffer, descriptor, access);
  insist(context != nullptr && !under_way.contains(context), "a context is null or in use");
  if (kFickle && ++calls % 3 == 0) return -FI_EAGAIN;
  const ssize_t returned = call();
  if (returned != 0) return returned;
  const Bytes reserved = reserved_part(context);
  std::fill(reserved.begin(), reserved.end(), kScribble);
  if (access != FI_RECV) count_use(descriptor, +1);
  under_way[context] = access != FI_RECV ? descriptor : nullptr;
  return 0;
}

void retire(void* context) {
  const auto operation = under_way.find(context);
  if (operation == under_way.end()) return;
  for (const std::byte byte : reserved_part(context)) {
    insist(byte == kScribble, "a context was written to before its completion");
  }
  count_use(operation->second, -1);
  under_way.erase(operation);
}

ssize_t checked_send(fid_ep* endpoint, const void* data, std::size_t bytes, void* descriptor,
                     fi_addr_t peer, void* context) {
  static const bool kCutOff = demands("cut_off");
  if (kCutOff) return -FI_EAGAIN;
  return post({const_cast<void*>(data), bytes}, descriptor, FI_SEND, context, [&] {
    return message_calls.own.send(endpoint, data, bytes, nullptr, peer, context);
  });
}

ssize_t checked_receive(fid_ep* endpoint, void* data, std::size_t bytes, void* descriptor,
                        fi_addr_t peer, void* context) {
  return post({data, bytes}, descriptor, FI_RECV, context, [&] {
    return message_calls.own.recv(endpoint, data, bytes, nullptr, peer, context);
  });
}

template <std::uint64_t kAccess>
ssize_t checked_copy(fid_ep* endpoint, const fi_msg_rma* message, std::uint64_t flags) {
  static const bool kSmall = demands("small");
  insist(message->iov_count <= most_segments() && message->rma_iov_count <= most_segments(),
         "too many pieces");
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < message->iov_count; ++i) {
    check_buffer(message->msg_iov[i], message->desc[i], kAccess);
    bytes += message->msg_iov[i].iov_len;
  }
  insist(!kSmall || bytes <= kSmallCopy, "a copy exceeds max_msg_size");
  insist(kAccess == FI_READ || (flags & FI_DELIVERY_COMPLETE) != 0, "a put could not be flushed");
  std::vector<fi_rma_iov> remote(message->rma_iov, message->rma_iov + message->rma_iov_count);
  for (fi_rma_iov& segment : remote) segment.key = key_on_the_wire(segment.key);
  fi_msg_rma plain = *message;
  plain.desc = nullptr;
  plain.rma_iov = remote.data();
  const auto call = kAccess == FI_READ ? rma_calls.own.readmsg : rma_calls.own.writemsg;
  return post(*message->msg_iov, *message->desc, kAccess, message->context, [&] {
    const ssize_t returned = call(endpoint, &plain, flags);
    if (returned == 0) ++tally().copies;
    return returned;
  });
}

ssize_t checked_read(fid_cq* queue, void* buffer, std::size_t capacity) {
  static const bool kFickle = demands("fickle");
  const ssize_t count = queue_calls.own.read(queue, buffer, capacity);
  const std::span entries(static_cast<fi_cq_msg_entry*>(buffer), std::max<ssize_t>(count, 0));
  for (const fi_cq_msg_entry& entry : entries) retire(entry.op_context);
  if (kFickle) std::reverse(entries.begin(), entries.end());
  return count;
}

ssize_t checked_read_error(fid_cq* queue, fi_cq_err_entry* error, std::uint64_t flags) {
  const ssize_t count = queue_calls.own.readerr(queue, error, flags);
  if (count > 0) retire(error->op_context);
  return count;
}

// `info` without what fi_getinfo added.
std::unique_ptr<fi_info, decltype(&::fi_freeinfo)> undemanding(const fi_info* info) {
  fi_info* plain = ::fi_dupinfo(info);
  plain->mode &= ~demanded_modes();
  plain->domain_attr->mr_mode = 0;
  return {plain, ::fi_freeinfo};
}

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** queue, void* context) {
  const int returned = domain_calls.own.cq_open(domain, attributes, queue, context);
  if (returned != 0) return returned;
  fi_ops_cq& calls = queue_calls.install((*queue)->ops);
  calls.read = checked_read;
  calls.readerr = checked_read_error;
  return 0;
}

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** endpoint, void* context) {
  const int returned =
      domain_calls.own.endpoint(domain, undemanding(info).get(), endpoint, context);
  if (returned != 0) return returned;
  // Calls that are not checked are not there.
  fi_ops_msg& messages = message_calls.install((*endpoint)->msg) = {};
  messages.send = checked_send;
  messages.recv = checked_receive;
  fi_ops_rma& copies = rma_calls.install((*endpoint)->rma) = {};
  copies.readmsg = checked_copy<FI_READ>;
  copies.writemsg = checked_copy<FI_WRITE>;
  return 0;
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** domain, void* context) {
  const int returned = fabric_calls.own.domain(fabric, undemanding(info).get(), domain, context);
  if (returned != 0) return returned;
  fi_ops_domain& calls = domain_calls.install((*domain)->ops);
  calls.cq_open = open_queue;
  calls.endpoint = open_endpoint;
  take_over_regions(**domain);
  report_line(fmt::format("demanding provider: {}", demand_list()));
  return 0;
}

template <class Function>
Function* in_libfabric(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace
}  // namespace plumb::core::demanding

int fi_getinfo(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
               const fi_info* hints, fi_info** info) {
  using namespace plumb::core::demanding;
  const int region_modes = demanded_region_modes();
  if ((demanded_modes() & ~hints->mode) != 0 ||
      (region_modes & ~hints->domain_attr->mr_mode) != 0) {
    return -FI_ENODATA;
  }
  const int returned =
      in_libfabric<decltype(fi_getinfo)>("fi_getinfo")(version, node, service, flags, hints, info);
  for (fi_info* offer = returned == 0 ? *info : nullptr; offer != nullptr; offer = offer->next) {
    offer->mode |= demanded_modes();
    offer->domain_attr->mr_mode = region_modes;
    offer->tx_attr->iov_limit = offer->tx_attr->rma_iov_limit = most_segments();
    if (demands("small")) offer->ep_attr->max_msg_size = kSmallCopy;
  }
  return returned;
}

int fi_fabric(fi_fabric_attr* attr, fid_fabric** fabric, void* context) {
  using namespace plumb::core::demanding;
  const int returned = in_libfabric<decltype(fi_fabric)>("fi_fabric")(attr, fabric, context);
  if (returned == 0) fabric_calls.install((*fabric)->ops).domain = open_domain;
  return returned;
}
