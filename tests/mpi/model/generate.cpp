#include <random>

#include "model/program.hpp"

namespace mpitest::model {
namespace {

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed) {
    for (const Predefined& type : predefined_types()) {
      if (type.group == kCInteger) integers_.push_back(&type);
    }
    for (const Reduction& op : reductions()) {
      if ((op.groups & kCInteger) != 0) ops_.push_back(&op);
    }
  }

  Epoch epoch() {
    Epoch made{choice(Sync::post_start), {}};
    for (int tries = below(60); tries > 0; --tries) {
      const Step next = !made.steps.empty() && below(3) == 0 ? echo(pick(made.steps)) : step();
      if (may_follow(made, next)) made.steps.push_back(with_completion(made.sync, next));
    }
    return made;
  }

 private:
  // The standard's distributions differ between libraries.
  int below(std::size_t bound) { return static_cast<int>(random_() % bound); }

  template <class Enum>
  Enum choice(Enum last) {
    return static_cast<Enum>(below(static_cast<std::size_t>(last) + 1));
  }

  template <class T>
  const T& pick(const std::vector<T>& options) {
    return options[below(options.size())];
  }

  Shape shape(std::size_t first) { return {choice(Shape::Kind::resized), below(4), first}; }

  Step step() {
    Step made{.origin = below(kRanks),
              .target = below(kRanks),
              .verb = choice(Verb::swap),
              .type = pick(integers_),
              .data_seed = random_() % 10000};
    if (made.atomic() && made.verb != Verb::swap) {
      do {
        made.op = pick(ops_);
      } while (!made.fetches() && made.op->handle == MPI_NO_OP);
    }
    // Most steps are small and crowd the start of the window, so that they meet. Some are long
    // enough to change route or to be split.
    const bool single = made.verb >= Verb::fetch_and_op;
    const bool large = below(20) == 0;
    made.rows = single ? 1 : 1 + below(large ? 8 << below(4) : 5);
    made.row_length = single ? 1 : 1 + below(large ? 16000 / made.rows : 9);
    made.source = shape(below(17));
    made.result = shape(below(17));
    made.at_target = shape(below(large || below(4) == 0 ? 32 << 10 : 512));
    if (made.atomic()) made.at_target.first -= made.at_target.first % made.type->extent;
    if (below(8) == 0) {
      const std::size_t length = made.end_of(made.at_target) - made.at_target.first;
      if (length <= kWindowBytes) made.at_target.first = kWindowBytes - length;
    }
    return made;
  }

  // The same cells again, with other data and maybe from another rank.
  Step echo(Step made) {
    if (below(2) == 0) made.origin = below(kRanks);
    made.data_seed = random_() % 10000;
    made.completion = Completion::none;
    return made;
  }

  Step with_completion(Sync sync, Step made) {
    if (sync < Sync::fence && below(2) == 0) made.completion = choice(Completion::flush);
    if (made.verb >= Verb::fetch_and_op && made.completion == Completion::request) {
      made.completion = Completion::flush;
    }
    return made;
  }

  std::mt19937_64 random_;
  std::vector<const Predefined*> integers_;
  std::vector<const Reduction*> ops_;
};

}  // namespace

Program generate(std::uint64_t seed) {
  Generator generator(seed);
  Program program(12);
  for (Epoch& epoch : program) epoch = generator.epoch();
  return program;
}

}  // namespace mpitest::model
