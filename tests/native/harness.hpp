#pragma once

#include <gtest/gtest.h>
#include <plumb/plumb.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

// Every rank of a job runs every test. The first failure on any rank ends the job.

namespace plumb::test {

using Data = std::vector<unsigned char>;

// The job, set before the first test. On one rank, a rank is its own neighbor.
inline plumb_team world;
inline int me;
inline int ranks;
inline int left;
inline int right;

void expect_success(plumb_status status, const char* file, int line);
// Whether the call failed with `expected`, and its message has each of `words`.
testing::AssertionResult refused(plumb_status status, plumb_status expected,
                                 std::initializer_list<std::string_view> words = {});
testing::AssertionResult same_bytes(const void* actual, const Data& expected);

#define MUST(call) ::plumb::test::expect_success(call, __FILE__, __LINE__)
#define REFUSED(call, code, ...) EXPECT_TRUE(::plumb::test::refused(call, code, {__VA_ARGS__}))

void barrier();
// Long enough, mostly, for another rank to reach a call that blocks. No result depends on it.
void dawdle();
// Bytes that differ by seed and by position, and have no short period.
Data pattern(std::size_t size, int seed);
bool is_aligned(const void* pointer, std::uintptr_t alignment);
std::int64_t address_of(const void* pointer);
std::string info_value(plumb_window window, const char* key);

// What a leak would raise.
struct Resources {
  std::ptrdiff_t descriptors;
  std::ptrdiff_t shared_mappings;

  // Collective, so that no peer is half-way through a connection.
  static Resources now();
  bool operator==(const Resources&) const = default;
};
std::ostream& operator<<(std::ostream& out, const Resources& resources);

// OnHeap is over plumb_alloc(), which peers can map.
enum class Flavor {
  allocated,
  shared,
  created_on_malloc,
  created_on_heap,
  dynamic_on_malloc,
  dynamic_on_heap,
};

// A window of any flavor, with `bytes` zeroed bytes on each rank that start at a multiple of 128.
class Exposed {
 public:
  Exposed(Flavor flavor, std::int64_t bytes, const std::string& info = {});
  Exposed(const Exposed&) = delete;
  Exposed& operator=(const Exposed&) = delete;
  ~Exposed();

  operator plumb_window() const { return window_; }
  unsigned char* base() const { return base_; }
  // The offset by which byte `byte` of `rank` is known in the window.
  std::int64_t at(int rank, std::int64_t byte) const { return starts_[rank] + byte; }

  template <class T>
  T load(std::int64_t byte) const {
    T value;
    std::memcpy(&value, base_ + byte, sizeof value);
    return value;
  }
  template <class T>
  void store(std::int64_t byte, const T& value) const {
    std::memcpy(base_ + byte, &value, sizeof value);
  }

  // The status of an operation and its flush: only the target knows a dynamic window's regions.
  plumb_status flushed(plumb_status issued) const;

 private:
  Flavor flavor_;
  plumb_window window_{};
  unsigned char* base_ = nullptr;
  std::vector<std::int64_t> starts_;
};

// The same, under plumb_lock_all().
class Locked : public Exposed {
 public:
  Locked(Flavor flavor, std::int64_t bytes, const std::string& info = {});
  ~Locked();

  // Collective: all that any rank did before is complete and visible to all that follows.
  void settle() const;
  // Collective: sets the start of this rank's memory, once the others have finished with it.
  void fill(const Data& data) const;
};

using EachFlavor = testing::TestWithParam<Flavor>;
std::string flavor_name(const testing::TestParamInfo<Flavor>& info);
std::vector<Flavor> all_flavors();

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that is being declared.
#define ON_EACH_FLAVOR(Suite) \
  using Suite = EachFlavor;   \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(all_flavors()), flavor_name)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace plumb::test
