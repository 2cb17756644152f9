#include "transports/transport.hpp"

// Apart from open_transport(), so that a plugin can link these without every other transport.

namespace plumb::core {

Result<std::unique_ptr<Stream>> Transport::connect(const Contact& /*peer*/) {
  return fail(Code::unreachable, "this transport carries no messages");
}

Result<std::unique_ptr<Registration>> Transport::register_memory(Bytes /*memory*/) {
  return fail(Code::unreachable, "this transport exposes no memory");
}

Result<std::unique_ptr<RemoteMemory>> Transport::open_remote(const Contact& /*peer*/,
                                                             ConstBytes /*key*/) {
  return fail(Code::unreachable, "this transport makes no copies");
}

}  // namespace plumb::core
