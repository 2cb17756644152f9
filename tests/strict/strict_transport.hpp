#pragma once

#include "transports/transport.hpp"

namespace plumb::core {

// Stands in for a NIC that needs aligned copies. It aborts on a buffer, address or length that
// misses `alignment`, and on a copy outside exposed memory. As on a NIC, its queue is short, and
// copies happen late and out of order; a get's buffer holds rubbish until then.
//
// Its messages go by tcp and its copies by cma.
Result<std::unique_ptr<Transport>> open_strict(Alignment alignment,
                                               const TransportContext& context);

}  // namespace plumb::core
