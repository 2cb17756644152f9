#pragma once

#include <span>
#include <vector>

#include "base/descriptor.hpp"
#include "transports/ofi/offer.hpp"
#include "transports/transport.hpp"

// The order in which a rank tries libfabric's offers. The network is chosen by what nodes have in
// common, so that ranks agree on it without a word. Only the NIC within it differs between them.

namespace plumb::core::ofi {

// Drops the offers that cannot serve, and sorts the rest by network, best first.
std::vector<Offer> rank_networks(std::vector<Offer> offers, Scope scope, bool hardware_only);

// Sorts the first network's offers: the NICs nearest to `processors` lead, and of those the one
// that the fewest processes of this node have claimed. Returns this process's claim, if there was
// a choice. `claims` names the set of claims that count.
Descriptor rank_nics(std::span<Offer> ranked, std::span<const unsigned> processors,
                     std::string_view claims);

}  // namespace plumb::core::ofi
