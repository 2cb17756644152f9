// Counts words in a hash table that is spread over the ranks:  plumbrun -n 4 hash_table [FILE]
//
// A word is a run of letters and digits, in lower case; bytes beyond ASCII count as letters. Every
// rank has the text and inserts its share of the words. A slot's key is the position of a word's
// occurrence, so a word of any length is claimed by one compare-and-swap.

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <map>
#include <memory>
#include <plumb/plumb.hpp>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace {

using Words = std::vector<std::string>;
using Counts = std::map<std::string_view, std::int64_t>;

std::string read_file(const char* path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "rb"), std::fclose);
  std::string text;
  std::array<char, 65536> block{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw std::system_error(errno, std::generic_category(), std::string("cannot read ") + path);
  }
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

std::string generated_keys() {
  std::string text;
  for (int i = 0; i < 2000; ++i) text.append("key").append(std::to_string(i * i % 509)).append(" ");
  return text;
}

// Rank 0 alone reads, so the file may be a pipe, or on one node only.
std::string shared_text(const plumb::team& world, const char* path) {
  std::string text;
  if (world.rank() == 0) text = path != nullptr ? read_file(path) : generated_keys();
  std::size_t size = text.size();
  world.broadcast(0, size);
  text.resize(size);
  world.broadcast(0, text);
  return text;
}

Words split_words(std::string_view text) {
  Words words(1);
  for (const unsigned char c : text) {
    if (std::isalnum(c) != 0 || c >= 0x80) {
      words.back().push_back(static_cast<char>(std::tolower(c)));
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

// Open addressing. A slot is two cells: its key, which is a position plus one or else 0, and a
// count.
class Table {
 public:
  Table(const plumb::team& world, const Words& words)
      : words_(words),
        ranks_(world.size()),
        slots_per_rank_(2 * words.size() / ranks_ + 1),
        cells_(plumb::window<std::int64_t>::allocate(world, 2 * slots_per_rank_)) {}

  void insert_share_of(int rank) {
    const auto epoch = cells_.lock_all();
    for (std::size_t i = rank; i < words_.size(); i += ranks_) insert(i);
  }

  Counts read_all() const {
    Counts counts;
    std::vector<std::int64_t> cells(2 * slots_per_rank_);
    const auto epoch = cells_.lock_all();
    for (int rank = 0; rank < ranks_; ++rank) {
      cells_.rget(rank, 0, cells).wait();
      for (std::size_t i = 0; i < cells.size(); i += 2) {
        if (cells[i] != 0) counts.emplace(words_[cells[i] - 1], cells[i + 1]);
      }
    }
    return counts;
  }

 private:
  void insert(std::size_t position) {
    static constexpr std::int64_t kFree = 0;
    static constexpr std::int64_t kOne = 1;
    const std::string& word = words_[position];
    const auto key = static_cast<std::int64_t>(position + 1);
    for (std::size_t slot = std::hash<std::string>()(word);; ++slot) {
      slot %= slots_per_rank_ * ranks_;
      const auto rank = static_cast<int>(slot / slots_per_rank_);
      const std::size_t cell = 2 * (slot % slots_per_rank_);
      std::int64_t holder = 0;
      cells_.compare_and_swap(rank, cell, key, kFree, holder);
      cells_.flush(rank);
      if (holder == kFree || words_[holder - 1] == word) {
        cells_.accumulate(rank, cell + 1, kOne, plumb::sum);
        return;
      }
    }
  }

  const Words& words_;
  int ranks_;
  std::size_t slots_per_rank_;
  plumb::window<std::int64_t> cells_;
};

// Prints the commonest words, and returns whether a count without plumb agrees.
bool report(const Counts& counts, const Words& words) {
  std::printf("%zu words, %zu distinct\n", words.size(), counts.size());
  std::vector<std::pair<std::string_view, std::int64_t>> ranked(counts.begin(), counts.end());
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  ranked.resize(std::min<std::size_t>(ranked.size(), 5));
  for (const auto& [word, count] : ranked) {
    std::printf("%8" PRId64 " %.60s\n", count, std::string(word).c_str());
  }

  Counts expected;
  for (const std::string& word : words) ++expected[word];
  std::puts(counts == expected ? "ok" : "wrong result");
  return counts == expected;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) {
    std::fputs("usage: hash_table [FILE]\n", stderr);
    return 2;
  }
  const plumb::job job;
  const plumb::team& world = job.world();
  const Words words = split_words(shared_text(world, argc == 2 ? argv[1] : nullptr));

  Table table(world, words);
  table.insert_share_of(world.rank());
  world.barrier();
  return world.rank() != 0 || report(table.read_all(), words) ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "hash_table: %s\n", failure.what());
  return 1;
}
