// Which local buffers are registered, and for how long. The demanding provider counts that. On a
// card nothing is counted, but a stale registration shows there as wrong data.

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "tests/fabrics/tally.hpp"
#include "tests/native/harness.hpp"

extern "C" {
[[gnu::visibility("default")]] ProviderTally plumb_test_tally;
}

namespace plumb::test {
namespace {

constexpr std::int64_t kBytes = std::int64_t{128} * 1024;
constexpr std::int64_t kMiB = std::int64_t{1024} * 1024;

bool is_counted() { return std::getenv("PLUMB_TEST_DEMANDS") != nullptr; }

plumb_status flushed(plumb_window window, plumb_status issued) {
  return issued == PLUMB_OK ? plumb_flush_all(window) : issued;
}

bool kernel_reports_unmapping() {
  const int fd = static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | /*user mode only=*/1));
  uffdio_api api{.api = UFFD_API, .features = 0, .ioctls = 0};
  const bool answered = ::ioctl(fd, UFFDIO_API, &api) == 0;
  ::close(fd);
  return answered && (api.features & UFFD_FEATURE_PAGEFAULT_FLAG_WP) != 0;
}

// The kernel's reports leave out MAP_SHARED, so there only plumb's own knowledge can help.
unsigned char* map(int sharing, std::int64_t bytes = kBytes, void* at = nullptr) {
  void* memory = ::mmap(at, bytes, PROT_READ | PROT_WRITE,
                        sharing | MAP_ANONYMOUS | (at != nullptr ? MAP_FIXED : 0), -1, 0);
  EXPECT_NE(memory, MAP_FAILED);
  return static_cast<unsigned char*>(memory);
}

class Registering : public testing::Test {
 protected:
  // Sends new data from the buffer and fetches it into it. Returns how often that registered.
  std::size_t use(void* buffer, std::int64_t bytes = kBytes) {
    const std::size_t before = plumb_test_tally.registrations;
    const Data data = pattern(bytes, ++seed_);
    std::memcpy(buffer, data.data(), bytes);
    MUST(flushed(target_, plumb_put(target_, right, 0, buffer, bytes)));
    expect_at_target(data);
    std::memset(buffer, 0, bytes);
    MUST(flushed(target_, plumb_get(target_, right, 0, buffer, bytes)));
    EXPECT_TRUE(same_bytes(buffer, data));
    return plumb_test_tally.registrations - before;
  }

  void expect_at_target(const Data& data) {
    target_.settle();
    EXPECT_TRUE(same_bytes(target_.base(), data));
    barrier();
  }

  static void expect_count(std::size_t seen, std::size_t expected) {
    if (!is_counted()) return;
    EXPECT_EQ(seen, expected);
  }

  void expect_registers_once(void* buffer, std::int64_t bytes = kBytes) {
    expect_count(use(buffer, bytes), 1);
    expect_count(use(buffer, bytes), 0);
  }

  void expect_nothing_kept() const { expect_count(plumb_test_tally.registered_bytes, at_start_); }

  // Returns how many copies the provider was given.
  std::size_t put_strided(const void* source, std::int64_t block, std::int64_t source_stride,
                          std::int64_t target_stride) {
    constexpr std::int64_t kBlocks = 16;
    plumb_layout from{};
    plumb_layout to{};
    MUST(plumb_layout_strided(plumb_contiguous(block, PLUMB_BYTE), kBlocks, source_stride, &from));
    MUST(plumb_layout_strided(plumb_contiguous(block, PLUMB_BYTE), kBlocks, target_stride, &to));
    Data expected(kBlocks * target_stride);
    target_.fill(expected);
    const std::size_t before = plumb_test_tally.copies;
    MUST(flushed(target_, plumb_put_layout(target_, right, 0, to, source, from, nullptr)));
    const std::size_t copies = plumb_test_tally.copies - before;

    Data back(kBlocks * source_stride);
    MUST(flushed(target_, plumb_get_layout(target_, right, 0, to, back.data(), from, nullptr)));
    for (std::int64_t i = 0; i < kBlocks; ++i) {
      const auto* sent = static_cast<const unsigned char*>(source) + i * source_stride;
      std::memcpy(&expected[i * target_stride], sent, block);
      EXPECT_EQ(std::memcmp(&back[i * source_stride], sent, block), 0);
    }
    expect_at_target(expected);
    MUST(plumb_layout_free(&from));
    MUST(plumb_layout_free(&to));
    return copies;
  }

  Locked target_{Flavor::allocated, kMiB / 2};
  std::size_t at_start_ = plumb_test_tally.registered_bytes;
  int seed_ = 0;
};

TEST_F(Registering, AWindowsOwnRegistrationServesItsCopies) {
  unsigned char* memory = map(MAP_SHARED);
  plumb_window created{};
  MUST(plumb_window_create(world, memory, kBytes, nullptr, &created));
  expect_count(use(memory), 0);
  MUST(plumb_window_free(&created));
  expect_nothing_kept();
  expect_count(use(map(MAP_SHARED, kBytes, memory)), 2);
  ::munmap(memory, kBytes);

  const Exposed allocated(Flavor::allocated, kBytes);
  expect_count(use(allocated.base()), 0);
}

TEST_F(Registering, AttachedMemoryOnceUntilItIsDetached) {
  unsigned char* memory = map(MAP_SHARED);
  plumb_window dynamic{};
  MUST(plumb_window_create_dynamic(world, nullptr, &dynamic));
  MUST(plumb_window_attach(dynamic, memory, kBytes));
  expect_registers_once(memory + 1, kBytes / 2);
  expect_count(use(memory), 0);
  MUST(plumb_window_detach(dynamic, memory));
  expect_nothing_kept();

  MUST(plumb_window_attach(dynamic, map(MAP_SHARED, kBytes, memory), kBytes));
  expect_registers_once(memory);
  MUST(plumb_window_free(&dynamic));
  expect_nothing_kept();
  ::munmap(memory, kBytes);
}

TEST_F(Registering, PlumbsMemoryOnceUntilItIsFreed) {
  for (int round = 0; round < 3; ++round) {
    void* memory = nullptr;
    MUST(plumb_alloc(4 * kMiB, 0, nullptr, &memory));
    expect_registers_once(memory);
    MUST(plumb_free(memory));
    expect_nothing_kept();
  }
}

TEST_F(Registering, OtherSharedMemoryForEachCopy) {
  unsigned char* memory = map(MAP_SHARED);
  for (int round = 0; round < 2; ++round) expect_count(use(map(MAP_SHARED, kBytes, memory)), 2);
  expect_nothing_kept();
  ::munmap(memory, kBytes);
}

TEST_F(Registering, ReadOnlyMemoryCanBePut) {
  unsigned char* memory = map(MAP_PRIVATE);
  const Data data = pattern(kBytes, 1);
  std::memcpy(memory, data.data(), kBytes);
  ASSERT_EQ(::mprotect(memory, kBytes, PROT_READ), 0);
  MUST(flushed(target_, plumb_put(target_, right, 0, memory, kBytes)));
  expect_at_target(data);
  ::munmap(memory, kBytes);
}

TEST_F(Registering, StridedDataGoesInLists) {
  constexpr std::int64_t kBlock = 4096;
  void* memory = nullptr;
  MUST(plumb_alloc(kMiB, 0, nullptr, &memory));
  std::memcpy(memory, pattern(kMiB, 1).data(), kMiB);
  expect_count(put_strided(memory, kBlock, 2 * kBlock, 3 * kBlock), 4);
  expect_count(put_strided(memory, kBlock, 2 * kBlock, kBlock), 4);
  expect_count(put_strided(memory, kBlock, kBlock, 3 * kBlock), 4);
  MUST(plumb_free(memory));
  // Far apart and short: eight blocks fill a packet.
  expect_count(put_strided(pattern(kMiB, 2).data(), kBlock / 2, 16 * kBlock, kBlock / 2), 2);
}

class Unmapping : public Registering {
 protected:
  void SetUp() override {
    if (!kernel_reports_unmapping()) GTEST_SKIP() << "this kernel or container has no userfaultfd";
  }
};

TEST_F(Unmapping, PrivateMemoryOnceUntilItsPagesChange) {
  // Between two others, so that nothing else takes its place.
  unsigned char* const around = map(MAP_PRIVATE, 3 * kBytes);
  unsigned char* const memory = around + kBytes;
  expect_registers_once(memory);

  ASSERT_EQ(::munmap(memory, kBytes), 0);
  expect_registers_once(map(MAP_PRIVATE, kBytes, memory));

  map(MAP_PRIVATE, kBytes / 2, memory + kBytes / 2);
  expect_registers_once(memory);

  ASSERT_EQ(::madvise(memory, kBytes / 2, MADV_DONTNEED), 0);
  expect_registers_once(memory);

  ASSERT_EQ(::mremap(map(MAP_PRIVATE), kBytes, kBytes, MREMAP_MAYMOVE | MREMAP_FIXED, memory),
            memory);
  expect_registers_once(memory);

  // More changes than are remembered come after the one that matters.
  ASSERT_EQ(::madvise(memory, kBytes, MADV_DONTNEED), 0);
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(::madvise(around, kBytes, MADV_DONTNEED), 0);
  expect_registers_once(memory);
  ::munmap(around, 3 * kBytes);
}

TEST_F(Unmapping, AMappingThatWasPartlySentCanGrow) {
  unsigned char* memory = map(MAP_PRIVATE, 2 * kBytes);
  use(memory + kBytes / 2);
  void* grown = ::mremap(memory, 2 * kBytes, kMiB, MREMAP_MAYMOVE);
  ASSERT_NE(grown, MAP_FAILED);
  EXPECT_TRUE(same_bytes(static_cast<unsigned char*>(grown) + 2 * kBytes, Data(kBytes)));
  use(grown, kMiB / 2);
  ::munmap(grown, kMiB);
}

TEST_F(Unmapping, AnIdleRankLetsGoOfFreedPages) {
  unsigned char* memory = map(MAP_PRIVATE);
  expect_registers_once(memory);
  const std::size_t rest = plumb_test_tally.registered_bytes - kBytes;
  dawdle();
  ::munmap(memory, kBytes);
  while (is_counted() && plumb_test_tally.registered_bytes > rest) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// Under `tight`, these windows and buffers are more than may be registered.
TEST(TightLimit, AllStillArrives) {
  for (const Flavor flavor : {Flavor::allocated, Flavor::dynamic_on_malloc}) {
    const Locked window(flavor, 2 * kMiB);
    for (int round = 0; round < 3; ++round) {
      const Data data = pattern(2 * kMiB, round);
      MUST(flushed(window, plumb_put(window, right, window.at(right, 0), data.data(), 2 * kMiB)));
      window.settle();
      EXPECT_TRUE(same_bytes(window.base(), data));
      barrier();
    }
  }
  // This one is registered, but leaves no room for a buffer of its size.
  constexpr std::int64_t kFits = 3 * kMiB / 4 + 3;
  const Locked window(Flavor::allocated, kFits);
  const Data data = pattern(kFits, 7);
  Data back(kFits);
  const std::size_t registrations = plumb_test_tally.registrations;
  const std::size_t copies = plumb_test_tally.copies;
  MUST(flushed(window, plumb_put(window, right, 0, data.data(), kFits)));
  MUST(flushed(window, plumb_get(window, right, 0, back.data(), kFits)));
  EXPECT_TRUE(same_bytes(back.data(), data));
  if (!is_counted()) return;
  EXPECT_EQ(plumb_test_tally.registrations, registrations);
  EXPECT_GT(plumb_test_tally.copies, copies + 2);
}

}  // namespace
}  // namespace plumb::test
