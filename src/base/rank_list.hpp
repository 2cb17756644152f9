#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace plumb::core {

// An ordered list of distinct ranks. A range or a stride takes the same room whatever its length.
class RankList {
 public:
  // The ranks from 0 to `count` - 1.
  static RankList first(int count);

  void push_back(int rank);

  int size() const { return size_; }
  int operator[](int place) const;
  std::optional<int> place_of(int rank) const;
  // How many ranges or strides it is stored as.
  std::size_t strides() const { return strides_.size(); }

 private:
  // Lasts until the next one's place.
  struct Stride {
    int place;
    int rank;
    int step;
  };

  std::vector<Stride> strides_;
  int size_ = 0;
};

}  // namespace plumb::core
