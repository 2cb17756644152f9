#include "model/program.hpp"

#include <algorithm>
#include <numeric>
#include <sstream>

namespace mpitest::model {
namespace {

bool overlap(const Step& a, const Step& b) {
  if (a.target != b.target || a.end_of(a.at_target) <= b.at_target.first ||
      b.end_of(b.at_target) <= a.at_target.first) {
    return false;
  }
  std::vector<std::size_t> starts = a.offsets(a.at_target);
  std::sort(starts.begin(), starts.end());
  const std::vector<std::size_t> others = b.offsets(b.at_target);
  return std::any_of(others.begin(), others.end(), [&](std::size_t other) {
    const auto past = std::lower_bound(starts.begin(), starts.end(), other + b.type->extent);
    return past != starts.begin() && *(past - 1) + a.type->extent > other;
  });
}

// For two steps that touch the same bytes with nothing to order them.
bool agree(const Step& a, const Step& b) {
  if (!a.writes() && !b.writes()) return true;
  if (!a.atomic() || !b.atomic() || a.type != b.type) return false;
  // The default hints: one origin's atomics are ordered, and may mix one operation with no-op.
  if (a.origin == b.origin) return a.op == b.op || !a.writes() || !b.writes();
  // Every reduction of integers commutes.
  return !a.fetches() && !b.fetches() && a.op == b.op && a.op->handle != MPI_REPLACE;
}

bool valid_alone(Sync sync, const Step& step) {
  const bool single = step.verb >= Verb::fetch_and_op;
  return step.rows > 0 && step.row_length > 0 && step.end_of(step.at_target) <= kWindowBytes &&
         (!step.atomic() || step.at_target.first % step.type->extent == 0) &&
         (sync < Sync::fence || step.completion == Completion::none) &&
         (!single || (step.rows * step.row_length == 1 && step.completion != Completion::request));
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  constexpr std::array kKinds{"plain", "strided", "backward", "scattered", "resized"};
  out << kKinds.at(static_cast<std::size_t>(shape.kind));
  if (shape.kind != Shape::Kind::plain) out << " with gaps of " << shape.gap;
  return out << " from byte " << shape.first;
}

std::ostream& operator<<(std::ostream& out, const Step& step) {
  constexpr std::array kVerbs{
      "put", "get", "accumulate", "get_accumulate", "fetch_and_op", "compare_and_swap"};
  constexpr std::array kCompletions{"", "; by request", "; flush_local", "; flush"};
  out << "rank " << step.origin << ": " << kVerbs.at(static_cast<std::size_t>(step.verb)) << " ";
  if (step.op != nullptr) out << step.op->name << " ";
  out << step.rows << " x " << step.row_length << " " << step.type->name << " at rank "
      << step.target << ", " << step.at_target;
  if (step.writes()) out << "; source " << step.source << ", data seed " << step.data_seed;
  if (step.fetches()) out << "; result " << step.result;
  return out << kCompletions.at(static_cast<std::size_t>(step.completion));
}

}  // namespace

std::vector<int> Step::row_order(const Shape& shape) const {
  std::vector<int> order(rows);
  std::iota(order.begin(), order.end(), 0);
  if (shape.kind == Shape::Kind::backward) std::reverse(order.begin(), order.end());
  if (shape.kind == Shape::Kind::scattered) {
    for (int row = 1; row < rows; ++row) {
      std::swap(order[row], order[(data_seed + 7919U * row / 3) % (row + 1)]);
    }
  }
  return order;
}

std::vector<std::size_t> Step::offsets(const Shape& shape) const {
  const std::size_t stride = row_length + (shape.kind == Shape::Kind::plain ? 0 : shape.gap);
  std::vector<std::size_t> all;
  for (const int row : row_order(shape)) {
    for (int column = 0; column < row_length; ++column) {
      all.push_back(shape.first + (row * stride + column) * type->extent);
    }
  }
  return all;
}

std::size_t Step::end_of(const Shape& shape) const {
  const int gaps = shape.kind == Shape::Kind::plain ? 0 : (rows - 1) * shape.gap;
  return shape.first + (rows * row_length + gaps) * type->extent;
}

bool may_follow(const Epoch& epoch, const Step& step) {
  if (!valid_alone(epoch.sync, step)) return false;
  bool flushed = false;
  for (auto earlier = epoch.steps.rbegin(); earlier != epoch.steps.rend(); ++earlier) {
    const bool same_route = earlier->origin == step.origin && earlier->target == step.target;
    flushed = flushed || (same_route && earlier->completion == Completion::flush);
    if (!(same_route && flushed) && !agree(*earlier, step) && overlap(*earlier, step)) return false;
  }
  return true;
}

bool legal(const Program& program) {
  for (const Epoch& epoch : program) {
    Epoch so_far{epoch.sync, {}};
    for (const Step& step : epoch.steps) {
      if (!may_follow(so_far, step)) return false;
      so_far.steps.push_back(step);
    }
  }
  return true;
}

std::string describe(const Program& program) {
  constexpr std::array kSyncs{"lock_all", "shared locks", "exclusive locks", "fence", "post/start"};
  std::ostringstream out;
  for (const Epoch& epoch : program) {
    out << "  epoch by " << kSyncs.at(static_cast<std::size_t>(epoch.sync)) << "\n";
    for (const Step& step : epoch.steps) out << "    " << step << "\n";
  }
  return out.str();
}

}  // namespace mpitest::model
