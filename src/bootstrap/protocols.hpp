#pragma once

#include <chrono>
#include <memory>
#include <string_view>

#include "bootstrap/exchange.hpp"

// The protocols behind connect_to_launcher(), and what they share.

namespace plumb::core {

// PMI-1 on a socket that the launcher left open.
Result<std::unique_ptr<Exchange>> connect_by_pmi_socket(int socket, int rank, int size);

// PMI-1 through Hydra's listener at "host:port".
Result<std::unique_ptr<Exchange>> connect_by_pmi_port(std::string_view address, int id);

Result<std::unique_ptr<Exchange>> connect_by_pmix();

// How long any one wait for the launcher or for the other ranks may take.
std::chrono::milliseconds start_up_limit();

// That wait has run out. `awaited` reads "rank 3" or "the launcher".
Status start_up_timed_out(std::string_view awaited);

// Fails if `rank` gave more than kMaxContribution bytes.
Status check_contribution(int rank, std::size_t bytes);

}  // namespace plumb::core
