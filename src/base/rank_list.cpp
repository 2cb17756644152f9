#include "base/rank_list.hpp"

#include <algorithm>
#include <cstdint>

namespace plumb::core {

RankList RankList::first(int count) {
  RankList list;
  if (count > 0) list.strides_.push_back({0, 0, 1});
  list.size_ = count;
  return list;
}

void RankList::push_back(int rank) {
  Stride* const last = strides_.empty() ? nullptr : &strides_.back();
  if (last != nullptr && size_ - last->place == 1 && rank != last->rank) {
    last->step = rank - last->rank;
  } else if (last == nullptr ||
             rank != last->rank + std::int64_t{last->step} * (size_ - last->place)) {
    strides_.push_back({size_, rank, 1});
  }
  ++size_;
}

int RankList::operator[](int place) const {
  const Stride& stride = *std::prev(
      std::upper_bound(strides_.begin(), strides_.end(), place,
                       [](int wanted, const Stride& each) { return wanted < each.place; }));
  return stride.rank + stride.step * (place - stride.place);
}

std::optional<int> RankList::place_of(int rank) const {
  for (std::size_t i = 0; i < strides_.size(); ++i) {
    const Stride& stride = strides_[i];
    const int length = (i + 1 < strides_.size() ? strides_[i + 1].place : size_) - stride.place;
    const int steps = (rank - stride.rank) / stride.step;
    if (steps >= 0 && steps < length && stride.rank + steps * stride.step == rank) {
      return stride.place + steps;
    }
  }
  return std::nullopt;
}

}  // namespace plumb::core
