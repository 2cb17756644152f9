#include "memory/headroom.hpp"

#include <algorithm>
#include <mutex>
#include <new>

#include "memory/segment.hpp"

namespace plumb::core {
namespace {

// Several times what start-up takes from the heap.
constexpr std::uint64_t kHeadroomPerCall = 2 * kMiB;
constexpr std::uint64_t kHeadroomPerRank = 512;
// Those on the same node cost more, and no node has more than these.
constexpr std::uint64_t kHeadroomPerNeighbour = 4 * kKiB;
constexpr int kMostNeighbours = 1024;

// Nothing allocates while it holds the mutex, since the new-handler takes that.
struct SpareSpace {
  std::mutex mutex;
  Mapping mapping;
  int holders = 0;
  std::uint64_t times_given_back = 0;
  std::new_handler programs_handler = nullptr;
};

SpareSpace& spare_space() {
  static auto& space = *new SpareSpace;
  return space;
}

void give_back_spare_space() {
  SpareSpace& spare = spare_space();
  std::unique_lock lock(spare.mutex);
  if (std::exchange(spare.mapping, {}).data() != nullptr) ++spare.times_given_back;
  // Two threads may run out at once, and each must try again after the space has gone back.
  [[gnu::tls_model("initial-exec")]] static thread_local std::uint64_t times_seen = 0;
  if (std::exchange(times_seen, spare.times_given_back) != spare.times_given_back) return;
  const std::new_handler next = spare.programs_handler;
  lock.unlock();
  if (next == nullptr) throw std::bad_alloc();
  next();
}

}  // namespace

Headroom::Handler::Handler() {
  SpareSpace& spare = spare_space();
  const std::lock_guard lock(spare.mutex);
  if (spare.holders++ == 0) spare.programs_handler = std::set_new_handler(give_back_spare_space);
}

Headroom::Handler::~Handler() {
  SpareSpace& spare = spare_space();
  const std::lock_guard lock(spare.mutex);
  if (--spare.holders == 0) std::set_new_handler(spare.programs_handler);
}

Headroom::Headroom(int ranks) {
  Result<Mapping> fresh =
      Mapping::anonymous(kHeadroomPerCall + kHeadroomPerRank * ranks +
                             kHeadroomPerNeighbour * std::min(ranks, kMostNeighbours),
                         {});
  status_ = fresh.status();
  if (!fresh.ok()) return;
  const std::lock_guard lock(spare_space().mutex);
  spare_space().mapping = std::move(*fresh);
}

}  // namespace plumb::core
