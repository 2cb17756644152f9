#include "model/shrink.hpp"

#include <algorithm>

namespace mpitest::model {
namespace {

// Variants of `step`, each plainer in one respect. Some may be illegal or no different.
std::vector<Step> plainer(const Step& step) {
  std::vector<Step> variants;
  const auto variant = [&]() -> Step& { return variants.emplace_back(step); };
  for (int Step::*const length : {&Step::rows, &Step::row_length}) {
    variant().*length /= 2;
    variant().*length -= 1;
  }
  for (Shape Step::*const shape : {&Step::source, &Step::at_target, &Step::result}) {
    variant().*shape = {.first = (step.*shape).first};
    (variant().*shape).first = 0;
  }
  variant().completion = Completion::none;
  return variants;
}

class Shrinker {
 public:
  Shrinker(Program program, const std::function<bool(const Program&)>& fails)
      : best_(std::move(program)), fails_(fails) {}

  Program run() {
    do {
      improved_ = false;
      cut([](Program& program) -> Program& { return program; });
      for (std::size_t epoch = 0; epoch < best_.size(); ++epoch) {
        cut([=](Program& program) -> std::vector<Step>& { return program[epoch].steps; });
        simplify(epoch);
      }
    } while (improved_);
    return best_;
  }

 private:
  bool adopt(const Program& candidate) {
    if (!legal(candidate) || !fails_(candidate)) return false;
    best_ = candidate;
    return improved_ = true;
  }

  // Removes runs of a list's items: halves first, single items last.
  template <class ListOf>
  void cut(ListOf list_of) {
    for (auto run = std::ssize(list_of(best_)); run > 1;) {
      run = (run + 1) / 2;
      for (std::ptrdiff_t first = 0; first < std::ssize(list_of(best_));) {
        Program candidate = best_;
        auto& list = list_of(candidate);
        list.erase(list.begin() + first, list.begin() + std::min(first + run, std::ssize(list)));
        if (!adopt(candidate)) first += run;
      }
    }
  }

  void simplify(std::size_t epoch) {
    if (best_[epoch].sync != Sync::lock_all) {
      Program candidate = best_;
      candidate[epoch].sync = Sync::lock_all;
      adopt(candidate);
    }
    for (std::size_t index = 0; index < best_[epoch].steps.size(); ++index) {
      while (simplify_once(epoch, index)) {
      }
    }
  }

  bool simplify_once(std::size_t epoch, std::size_t index) {
    const Step step = best_[epoch].steps[index];
    const std::vector<Step> variants = plainer(step);
    return std::any_of(variants.begin(), variants.end(), [&](const Step& variant) {
      Program candidate = best_;
      candidate[epoch].steps[index] = variant;
      return variant != step && adopt(candidate);
    });
  }

  Program best_;
  const std::function<bool(const Program&)>& fails_;
  bool improved_ = false;
};

}  // namespace

Program shrink(Program program, const std::function<bool(const Program&)>& fails) {
  return Shrinker(std::move(program), fails).run();
}

}  // namespace mpitest::model
