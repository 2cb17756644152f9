// A bounded queue from many producers to one consumer:  plumbrun -n 4 queue
//
// Each producer has a ring of slots in the consumer's window. A signal counts the items that it has
// put there, and a signal back counts those that the consumer has taken, so neither side polls and
// no slot is written too early.

#include <cinttypes>
#include <cstdio>
#include <numeric>
#include <plumb/plumb.hpp>
#include <string>
#include <vector>

namespace {

constexpr int kConsumer = 0;
constexpr std::int64_t kSlots = 8;     // In each ring.
constexpr std::int64_t kItems = 1000;  // From each producer.

// A producer's signal at the consumer has that producer's rank as its number.
constexpr int kTaken = 0;

struct Item {
  std::int64_t number;
  std::int64_t payload;
};

std::int64_t slot_of(int producer, std::int64_t number) {
  return (producer - 1) * kSlots + number % kSlots;
}

std::int64_t payload_of(int producer, std::int64_t number) { return number * number + producer; }

void produce(const plumb::window<Item>& rings, int rank) {
  for (std::int64_t number = 0; number < kItems; ++number) {
    rings.signal_wait(kTaken, number + 1 - kSlots);
    rings.put_signal(kConsumer, slot_of(rank, number), Item{number, payload_of(rank, number)},
                     rank);
  }
}

// Takes items in the order of their arrival. Returns how many were right.
std::int64_t consume(const plumb::window<Item>& rings, int producers) {
  std::vector<int> signals(producers);
  std::iota(signals.begin(), signals.end(), 1);
  std::vector<std::int64_t> wanted(producers, 1);
  std::int64_t right = 0;
  for (std::int64_t taken = 0; taken < producers * kItems; ++taken) {
    const int which = rings.signal_wait_any(signals, wanted);
    const int producer = signals[which];
    const std::int64_t number = wanted[which]++ - 1;
    const Item item = rings.local()[slot_of(producer, number)];
    rings.signal(producer, kTaken);
    if (item.number == number && item.payload == payload_of(producer, number)) ++right;
  }
  return right;
}

}  // namespace

int main() try {
  const plumb::job job;
  const plumb::team& world = job.world();
  const int producers = world.size() - 1;
  if (producers == 0) {
    std::fputs("queue: it needs a producer; start it as plumbrun -n 2 queue\n", stderr);
    return 2;
  }
  const bool consumes = world.rank() == kConsumer;
  const auto rings = plumb::window<Item>::allocate(world, consumes ? producers * kSlots : 0,
                                                   "plumb_signals=" + std::to_string(world.size()));
  const auto epoch = rings.lock_all();
  if (!consumes) {
    produce(rings, world.rank());
    return 0;
  }
  const std::int64_t right = consume(rings, producers);
  const bool correct = right == producers * kItems;
  std::printf("%" PRId64 " items from %d producers\n%s\n", right, producers,
              correct ? "ok" : "wrong result");
  return correct ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "queue: %s\n", failure.what());
  return 1;
}
