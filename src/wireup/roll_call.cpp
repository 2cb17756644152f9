#include "wireup/roll_call.hpp"

#include "base/settings.hpp"
#include "wireup/share.hpp"

namespace plumb::core {
namespace {

// Null unless all ranks name the same book: another thread may still be making one.
Result<std::shared_ptr<const Roster>> agree_on_book(Engine& engine, Exchange& exchange,
                                                    std::span<const ProcessId> processes,
                                                    const Status& failure) {
  EngineLock lock = engine.lock();
  std::optional<Directory::Cover> cover =
      failure.ok() ? engine.directory().cover(processes) : std::nullopt;
  lock.unlock();
  const std::uint64_t book = cover ? cover->book->id : 0;
  bool unanimous = true;
  std::uint64_t id = 0;
  PLUMB_TRY(share(exchange, {failure}, WireWriter().put(book).put(random_identifier()).take(),
                  [&](int rank, ConstBytes bytes) {
                    WireReader reader(bytes);
                    unanimous &= reader.get<std::uint64_t>() == book;
                    if (rank == 0) id = reader.get<std::uint64_t>();
                  }));
  if (!cover || !unanimous) return std::shared_ptr<const Roster>();
  return std::make_shared<const Roster>(id, std::move(cover->book), std::move(cover->entries));
}

}  // namespace

ByteString Greeting::encode() const {
  WireWriter writer;
  put_wire_version(writer.put(process));
  return writer.put(node).put_flag(knows_others).take();
}

Result<Greeting> Greeting::decode(ConstBytes bytes) {
  WireReader reader(bytes);
  const auto process = reader.get<ProcessId>();
  PLUMB_TRY(check_wire_version(reader));
  return Greeting{process, reader.get<std::uint64_t>(), reader.get_flag()};
}

Result<Roll> call_roll(Progress& progress, Exchange& exchange, std::uint64_t node, Status refusal) {
  Engine& engine = progress.engine();
  refusal.keep_first(settings().status());
  EngineLock lock = engine.lock();
  if (refusal.ok()) refusal = progress.prepare(lock);
  const Greeting mine{engine.id(), node, !engine.directory().is_empty()};
  lock.unlock();

  Roll roll;
  Status failure;
  bool all_know_others = mine.knows_others;
  std::vector<ProcessId> processes;
  PLUMB_TRY(share(exchange, {refusal}, mine.encode(), [&](int rank, ConstBytes bytes) {
    const Result<Greeting> theirs = Greeting::decode(bytes);
    if (!theirs.ok()) {
      return failure.keep_first(theirs.status().within(fmt::format("address of rank {}", rank)));
    }
    if (theirs->node == node) roll.neighbours.push_back(rank);
    all_know_others &= theirs->knows_others;
    if (all_know_others) processes.push_back(theirs->process);
  }));
  // Ranks of every version expect a second step, and learn of a failure in it.
  if (!failure.ok() || all_know_others) {
    PLUMB_LET(known, agree_on_book(engine, exchange, processes, failure));
    roll.known = std::move(known);
  }
  return roll;
}

}  // namespace plumb::core
