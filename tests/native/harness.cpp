#include "harness.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

namespace plumb::test {
namespace {

bool is_on_heap(Flavor flavor) {
  return flavor == Flavor::created_on_heap || flavor == Flavor::dynamic_on_heap;
}
bool is_on_malloc(Flavor flavor) {
  return flavor == Flavor::created_on_malloc || flavor == Flavor::dynamic_on_malloc;
}
bool is_dynamic(Flavor flavor) {
  return flavor == Flavor::dynamic_on_malloc || flavor == Flavor::dynamic_on_heap;
}

}  // namespace

void expect_success(plumb_status status, const char* file, int line) {
  if (status == PLUMB_OK) return;
  ADD_FAILURE_AT(file, line) << "error " << status << ", " << plumb_last_error();
}

testing::AssertionResult refused(plumb_status status, plumb_status expected,
                                 std::initializer_list<std::string_view> words) {
  if (status == PLUMB_OK) return testing::AssertionFailure() << "the call succeeded";
  const std::string_view message = plumb_last_error();
  if (status != expected) {
    return testing::AssertionFailure()
           << "error " << status << ", not " << expected << ": " << message;
  }
  for (const std::string_view word : words) {
    if (message.find(word) == std::string_view::npos) {
      return testing::AssertionFailure() << "no \"" << word << "\" in: " << message;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult same_bytes(const void* actual, const Data& expected) {
  if (expected.empty() || std::memcmp(actual, expected.data(), expected.size()) == 0) {
    return testing::AssertionSuccess();
  }
  const auto [wanted, found] =
      std::mismatch(expected.begin(), expected.end(), static_cast<const unsigned char*>(actual));
  return testing::AssertionFailure()
         << "byte " << wanted - expected.begin() << " of " << expected.size() << " is " << +*found
         << ", not " << +*wanted;
}

void barrier() { MUST(plumb_barrier(world)); }

void dawdle() { std::this_thread::sleep_for(std::chrono::milliseconds(5)); }

Data pattern(std::size_t size, int seed) {
  Data data((size + 7) / 8 * 8);
  unsigned char* bytes = data.data();
  std::uint64_t state = seed;
  for (std::size_t i = 0; i < size; i += 8) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    const std::uint64_t word = state ^ (state >> 32);
    std::memcpy(bytes + i, &word, 8);
  }
  data.resize(size);
  return data;
}

std::int64_t address_of(const void* pointer) { return reinterpret_cast<std::intptr_t>(pointer); }

bool is_aligned(const void* pointer, std::uintptr_t alignment) {
  return pointer != nullptr && address_of(pointer) % alignment == 0;
}

std::string info_value(plumb_window window, const char* key) {
  std::array<char, 64> text{};
  MUST(plumb_window_get_info(window, key, text.data(), text.size()));
  return text.data();
}

Resources Resources::now() {
  barrier();
  Resources found{std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}), 0};
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("memfd:") != std::string::npos) ++found.shared_mappings;
  }
  barrier();
  return found;
}

std::ostream& operator<<(std::ostream& out, const Resources& resources) {
  return out << resources.descriptors << " descriptors, " << resources.shared_mappings
             << " mappings";
}

Exposed::Exposed(Flavor flavor, std::int64_t bytes, const std::string& info)
    : flavor_(flavor), starts_(ranks) {
  void* memory = nullptr;
  if (is_on_heap(flavor)) MUST(plumb_alloc(bytes, 0, nullptr, &memory));
  if (is_on_malloc(flavor)) {
    EXPECT_EQ(posix_memalign(&memory, 128, bytes), 0);
  }
  if (memory != nullptr) std::memset(memory, 0, bytes);

  if (flavor == Flavor::allocated) {
    MUST(plumb_window_allocate(world, bytes, 0, info.c_str(), &memory, &window_));
  } else if (flavor == Flavor::shared) {
    const std::string apart = "alloc_shared_noncontig=true;" + info;
    MUST(plumb_window_allocate_shared(world, bytes, 0, apart.c_str(), &memory, &window_));
  } else if (!is_dynamic(flavor)) {
    MUST(plumb_window_create(world, memory, bytes, info.c_str(), &window_));
  } else {
    MUST(plumb_window_create_dynamic(world, info.c_str(), &window_));
    MUST(plumb_window_attach(window_, memory, bytes));
    const std::int64_t start = address_of(memory);
    MUST(plumb_all_gather(world, &start, starts_.data(), sizeof start));
  }
  base_ = static_cast<unsigned char*>(memory);
}

Exposed::~Exposed() {
  MUST(plumb_window_free(&window_));
  if (is_on_heap(flavor_)) MUST(plumb_free(base_));
  if (is_on_malloc(flavor_)) std::free(base_);
}

plumb_status Exposed::flushed(plumb_status issued) const {
  return issued == PLUMB_OK && is_dynamic(flavor_) ? plumb_flush_all(window_) : issued;
}

Locked::Locked(Flavor flavor, std::int64_t bytes, const std::string& info)
    : Exposed(flavor, bytes, info) {
  MUST(plumb_lock_all(*this, 0));
}

Locked::~Locked() { MUST(plumb_unlock_all(*this)); }

void Locked::settle() const {
  MUST(plumb_flush_all(*this));
  MUST(plumb_sync(*this));
  barrier();
  MUST(plumb_sync(*this));
}

void Locked::fill(const Data& data) const {
  settle();
  std::memcpy(base(), data.data(), data.size());
  settle();
}

std::string flavor_name(const testing::TestParamInfo<Flavor>& info) {
  constexpr std::array kNames{"Allocated",     "Shared",          "CreatedOnMalloc",
                              "CreatedOnHeap", "DynamicOnMalloc", "DynamicOnHeap"};
  return kNames.at(static_cast<std::size_t>(info.param));
}

std::vector<Flavor> all_flavors() {
  return {Flavor::allocated,         Flavor::shared,
          Flavor::created_on_malloc, Flavor::created_on_heap,
          Flavor::dynamic_on_malloc, Flavor::dynamic_on_heap};
}

}  // namespace plumb::test
