#include "model/execute.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <set>

#include "harness/refusal.hpp"

namespace mpitest::model {
namespace {

// A shape as MPI's calls take it.
class Typed {
 public:
  Typed(const Step& step, const Shape& shape) : start(shape.first), type(step.type->handle) {
    const int stride = step.row_length + shape.gap;
    const auto stride_bytes = static_cast<MPI_Aint>(stride * step.type->extent);
    std::vector<int> starts = step.row_order(shape);
    for (int& row : starts) row *= stride;
    switch (shape.kind) {
      case Shape::Kind::plain:
        count = step.rows * step.row_length;
        return;
      case Shape::Kind::strided:
        derived_.emplace(MPI_Type_vector, step.rows, step.row_length, stride, type);
        break;
      case Shape::Kind::backward:
        derived_.emplace(MPI_Type_create_hvector, step.rows, step.row_length, -stride_bytes, type);
        start += (step.rows - 1) * stride_bytes;
        break;
      case Shape::Kind::scattered:
        derived_.emplace(MPI_Type_create_indexed_block, step.rows, step.row_length, starts.data(),
                         type);
        break;
      case Shape::Kind::resized:
        derived_.emplace(MPI_Type_create_resized,
                         Type(MPI_Type_contiguous, step.row_length, type).handle(), 0,
                         stride_bytes);
        count = step.rows;
        break;
    }
    type = derived_->handle();
  }

  std::size_t start;
  int count = 1;
  MPI_Datatype type;

 private:
  std::optional<Type> derived_;
};

// A step's buffers at its origin.
struct Buffers {
  explicit Buffers(const Step& step)
      : source(noise(step.end_of(step.source), step.data_seed)),
        result(noise(step.end_of(step.result) + 8, 0)),
        expected(result) {}

  Bytes source;
  Bytes compare;
  Bytes result;
  Bytes expected;
};

// The model: one element at a time, on the target's memory.
void apply(const Step& step, Buffers& buffers, Bytes& memory) {
  const std::vector<std::size_t> sources = step.offsets(step.source);
  const std::vector<std::size_t> cells = step.offsets(step.at_target);
  const std::vector<std::size_t> results = step.offsets(step.result);
  MPI_Op op = step.op != nullptr ? step.op->handle : step.writes() ? MPI_REPLACE : MPI_NO_OP;
  if (step.verb == Verb::swap) {
    // Half of all comparisons succeed.
    buffers.compare.assign(&memory[cells[0]], &memory[cells[0]] + step.type->extent);
    buffers.compare.back() ^= step.data_seed % 2;
    if (step.data_seed % 2 != 0) op = MPI_NO_OP;
  }
  for (std::size_t index = 0; index < cells.size(); ++index) {
    unsigned char* const cell = &memory[cells[index]];
    if (step.fetches()) std::memcpy(&buffers.expected[results[index]], cell, step.type->extent);
    reduce(*step.type, op, &buffers.source[sources[index]], cell);
  }
}

int issue(const Window& window, const Step& step, Buffers& buffers, MPI_Request* request) {
  const Typed from(step, step.source);
  const Typed to(step, step.at_target);
  const Typed into(step, step.result);
  const void* const source = &buffers.source[from.start];
  void* const result = &buffers.result[into.start];
  const int rank = step.target;
  const MPI_Aint at = window.at(rank, static_cast<MPI_Aint>(to.start));
  const auto either = [&](auto plain, auto with_request, auto... arguments) {
    return step.completion == Completion::request
               ? with_request(arguments..., window.handle(), request)
               : plain(arguments..., window.handle());
  };
  switch (step.verb) {
    case Verb::put:
      return either(MPI_Put, MPI_Rput, source, from.count, from.type, rank, at, to.count, to.type);
    case Verb::get:
      return either(MPI_Get, MPI_Rget, result, into.count, into.type, rank, at, to.count, to.type);
    case Verb::accumulate:
      return either(MPI_Accumulate, MPI_Raccumulate, source, from.count, from.type, rank, at,
                    to.count, to.type, step.op->handle);
    case Verb::get_accumulate:
      return either(MPI_Get_accumulate, MPI_Rget_accumulate, source, from.count, from.type, result,
                    into.count, into.type, rank, at, to.count, to.type, step.op->handle);
    case Verb::fetch_and_op:
      return MPI_Fetch_and_op(source, result, step.type->handle, rank, at, step.op->handle,
                              window.handle());
    case Verb::swap:
      break;
  }
  return MPI_Compare_and_swap(source, buffers.compare.data(), result, step.type->handle, rank, at,
                              window.handle());
}

class Execution {
 public:
  Execution(const Job& job, const std::function<bool(const Step&)>& forgets)
      : job_(job), forgets_(forgets), window_(job, initial_memory()[job.rank]) {
    // So that a wrong refusal is shrunk like a wrong value.
    MPI_Win_set_errhandler(window_.handle(), MPI_ERRORS_RETURN);
  }

  void run(const Epoch& epoch) {
    std::set<int> targets;
    std::set<int> origins;
    for (const Step& step : epoch.steps) {
      if (step.origin == job_.rank) targets.insert(step.target);
      if (step.target == job_.rank) origins.insert(step.origin);
    }
    std::deque<Buffers> pending;
    open(epoch.sync, {targets.begin(), targets.end()}, {origins.begin(), origins.end()});
    for (const Step& step : epoch.steps) {
      Buffers& buffers = pending.emplace_back(step);
      if (!forgets_ || !forgets_(step)) apply(step, buffers, memory_[step.target]);
      if (step.origin == job_.rank) perform(step, buffers);
      if (step.origin != job_.rank) pending.pop_back();
    }
    close(epoch.sync, targets);
    for (const Buffers& done : pending) check(same_bytes(done.result, done.expected), "a result");
    check(window_.holds(memory_[job_.rank]), "the window");
  }

  const std::string& mismatch() const { return mismatch_; }

 private:
  static const std::array<Bytes, kRanks>& initial_memory() {
    static const std::array memory{noise(kWindowBytes, 1), noise(kWindowBytes, 2),
                                   noise(kWindowBytes, 3)};
    return memory;
  }

  void open(Sync sync, const std::vector<int>& targets, const std::vector<int>& origins) {
    MPI_Win win = window_.handle();
    if (sync == Sync::lock_all) return check(MPI_Win_lock_all(0, win));
    if (sync == Sync::fence) return check(MPI_Win_fence(MPI_MODE_NOPRECEDE, win));
    if (sync == Sync::post_start) {
      check(MPI_Win_post(Group(job_, origins).handle(), 0, win));
      return check(MPI_Win_start(Group(job_, targets).handle(), 0, win));
    }
    // A lock may be taken lazily. Reading under each before asking for the next keeps them in
    // ascending order, without which exclusive ones would deadlock.
    for (const int target : targets) {
      const bool exclusive = sync == Sync::exclusive_locks;
      check(MPI_Win_lock(exclusive ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, win));
      if (exclusive && targets.size() > 1) window_.fetch(target);
    }
  }

  void close(Sync sync, const std::set<int>& targets) {
    MPI_Win win = window_.handle();
    if (sync == Sync::lock_all) return check(MPI_Win_unlock_all(win));
    if (sync == Sync::fence) return check(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    if (sync == Sync::post_start) {
      check(MPI_Win_complete(win));
      return check(MPI_Win_wait(win));
    }
    for (const int target : targets) check(MPI_Win_unlock(target, win));
  }

  void perform(const Step& step, Buffers& buffers) {
    MPI_Request request = MPI_REQUEST_NULL;
    check(issue(window_, step, buffers, &request));
    if (step.completion == Completion::none) return;
    if (step.completion == Completion::request) {
      wait_politely(request);
    } else {
      const auto flush = step.completion == Completion::flush ? MPI_Win_flush : MPI_Win_flush_local;
      check(flush(step.target, window_.handle()));
    }
    check(same_bytes(buffers.result, buffers.expected), "a result on completion");
    std::fill(buffers.source.begin(), buffers.source.end(), 0xee);
  }

  void check(int code) {
    if (code != MPI_SUCCESS) check(Outcome(code).is(MPI_SUCCESS), "a call");
  }

  void check(const testing::AssertionResult& result, const std::string& what) {
    if (!result && mismatch_.empty()) mismatch_ = what + " is wrong: " + result.message();
  }

  Job job_;
  const std::function<bool(const Step&)>& forgets_;
  std::array<Bytes, kRanks> memory_ = initial_memory();
  Window window_;
  std::string mismatch_;
};

}  // namespace

Verdict execute(const Job& job, const Program& program,
                const std::function<bool(const Step&)>& forgets) {
  Execution execution(job, forgets);
  for (const Epoch& epoch : program) execution.run(epoch);
  return {job.sum(execution.mismatch().empty() ? 0 : 1) != 0, execution.mismatch()};
}

}  // namespace mpitest::model
