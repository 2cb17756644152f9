#pragma once

#include <rdma/fabric.h>

#include <functional>
#include <memory>
#include <string_view>

#include "transports/ofi/offer.hpp"
#include "transports/transport.hpp"

namespace plumb::core::ofi {

struct CloseObject {
  template <class Object>
  void operator()(Object* object) const {
    ::fi_close(&object->fid);
  }
};
template <class Object>
using Owned = std::unique_ptr<Object, CloseObject>;

struct FreeInfo {
  void operator()(fi_info* info) const { ::fi_freeinfo(info); }
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

// The outcome of libfabric's function `call`, which returns 0 or a negated error number.
Status outcome(std::string_view call, ssize_t returned);

// Makes libfabric read its variables and start its providers now, while the loader has set those
// that keep them from hooking the process.
void initialize_library();

Device device_of(const fi_info& offer);

// Calls `open` with libfabric's offers that suit plumb and the scope, best first, until it
// succeeds.
Status open_best_offer(Scope scope, const Settings& settings,
                       const std::function<Status(Info)>& open);

}  // namespace plumb::core::ofi
