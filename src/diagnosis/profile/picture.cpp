#include "diagnosis/profile/picture.hpp"

#include <algorithm>
#include <map>

#include "diagnosis/json.hpp"
#include "diagnosis/profile/table.hpp"

namespace plumb::core {
namespace {

constexpr int kMostCells = 64;  // Along a side.
constexpr int kMostAxisLabels = 16;
constexpr int kMostListedWindows = 8;
constexpr int kMatrixPixels = 512;
constexpr int kMarginPixels = 80;
constexpr int kLinePixels = 20;

// The user's text as that of an element.
std::string xml_text(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string escaped;
  for (std::string_view rest = valid; !rest.empty(); rest.remove_prefix(1)) {
    const char letter = rest.front();
    if (rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF")) {  // XML forbids these two.
      rest.remove_prefix(2);
      escaped += '?';
    } else if (letter == '&' || letter == '<' || letter == '>') {
      escaped += letter == '&' ? "&amp;" : (letter == '<' ? "&lt;" : "&gt;");
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

// The bytes that the ranks of each row have moved to and from those of each column.
struct TrafficMatrix {
  explicit TrafficMatrix(const Profile& profile) {
    std::map<ProcessId, int> rank_of;
    for (const RankActivity& activity : profile.activities) {
      rank_of[activity.process] = activity.rank;
      ranks = std::max(ranks, activity.rank + 1);
    }
    ranks_per_cell = (ranks + kMostCells - 1) / kMostCells;
    for (const RankActivity& activity : profile.activities) {
      for (const auto& [target, bytes] : activity.bytes_by_target) {
        const auto found = rank_of.find(target);
        if (found == rank_of.end()) continue;
        std::uint64_t& cell =
            cells[{activity.rank / ranks_per_cell, found->second / ranks_per_cell}];
        cell += bytes;
        most = std::max(most, cell);
      }
    }
  }

  int side() const { return (ranks + ranks_per_cell - 1) / ranks_per_cell; }
  std::string ranks_in(int cell) const {
    const int first = cell * ranks_per_cell;
    const int last = std::min(first + ranks_per_cell, ranks) - 1;
    return first == last ? fmt::format("rank {}", first) : fmt::format("ranks {}-{}", first, last);
  }

  int ranks = 1;
  int ranks_per_cell = 1;
  std::map<std::pair<int, int>, std::uint64_t> cells;
  std::uint64_t most = 1;
};

std::string svg_label(int x, int y, std::string_view anchor, std::string_view text) {
  return fmt::format("<text x=\"{}\" y=\"{}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor,
                     xml_text(text));
}

std::string svg_matrix(const TrafficMatrix& matrix) {
  const int cell = kMatrixPixels / matrix.side();
  const int pixels = cell * matrix.side();
  std::string svg = fmt::format(
      "<rect x=\"{0}\" y=\"{0}\" width=\"{1}\" height=\"{1}\" fill=\"none\" stroke=\"gray\"/>\n",
      kMarginPixels, pixels);
  for (const auto& [position, bytes] : matrix.cells) {
    const auto [origin, target] = position;
    // The least traffic still shows.
    const double shade = 0.1 + 0.9 * static_cast<double>(bytes) / static_cast<double>(matrix.most);
    svg += fmt::format(
        "<rect x=\"{0}\" y=\"{1}\" width=\"{2}\" height=\"{2}\" fill=\"#08519c\" "
        "fill-opacity=\"{3:.2f}\"><title>{4} to {5}: {6}</title></rect>\n",
        kMarginPixels + target * cell, kMarginPixels + origin * cell, cell, shade,
        matrix.ranks_in(origin), matrix.ranks_in(target), count_text(bytes, "byte"));
  }
  const int step = (matrix.side() + kMostAxisLabels - 1) / kMostAxisLabels;
  for (int index = 0; index < matrix.side(); index += step) {
    const std::string rank = std::to_string(index * matrix.ranks_per_cell);
    const int middle = kMarginPixels + index * cell + cell / 2;
    svg += svg_label(middle, kMarginPixels - 6, "middle", rank);
    svg += svg_label(kMarginPixels - 6, middle + 4, "end", rank);
  }
  return svg + svg_label(kMarginPixels + pixels / 2, kMarginPixels - 26, "middle", "target") +
         svg_label(4, kMarginPixels - 6, "start", "origin");
}

}  // namespace

void write_picture(const Profile& profile, std::FILE* file) {
  const TrafficMatrix matrix(profile);
  std::string body = svg_label(kMarginPixels, kLinePixels + 4, "start",
                               fmt::format("Who talks to whom; the darkest cell is {}",
                                           count_text(matrix.most, "byte"))) +
                     svg_matrix(matrix);
  std::multimap<std::uint64_t, std::string_view, std::greater<>> by_bytes;
  for (const auto& [title, window] : profile.windows) {
    by_bytes.emplace(window.total()[Measure::bytes], title);
  }
  int bottom = kMarginPixels + kMatrixPixels + kLinePixels / 2;
  int listed = 0;
  for (const auto& [bytes, title] : by_bytes) {
    if (++listed > kMostListedWindows) break;
    bottom += kLinePixels;
    body += svg_label(kMarginPixels, bottom, "start",
                      fmt::format("{} in {}", count_text(bytes, "byte"), title));
  }
  const std::string svg = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"{}\" "
      "font-family=\"sans-serif\" font-size=\"13\">\n"
      "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
      kMatrixPixels + 2 * kMarginPixels, bottom + kLinePixels, body);
  std::fputs(svg.c_str(), file);
}

}  // namespace plumb::core
