#include "engine/wait_goal.hpp"

#include <algorithm>

namespace plumb::core {

std::string ranks_text(std::vector<int> ranks) {
  constexpr std::size_t kMostSpeltOut = 8;
  constexpr std::size_t kLongestText = 200;
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  std::string text;
  if (ranks.size() <= kMostSpeltOut) {
    for (const int rank : ranks) {
      if (!text.empty()) text += rank == ranks.back() ? " and " : ", ";
      text += fmt::format("rank {}", rank);
    }
    return text;
  }
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    if (text.size() > kLongestText)
      return fmt::format("{} and {} more", text, ranks.size() - first);
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "ranks " : ", ", ranks[first]);
    if (last != first) text += fmt::format("-{}", ranks[last]);
  }
  return text;
}

}  // namespace plumb::core
