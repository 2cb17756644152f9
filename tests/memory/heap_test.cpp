#include "memory/heap.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <set>
#include <span>
#include <thread>
#include <vector>

#include "memory/fork_copy.hpp"
#include "process.hpp"

namespace plumb::core {
namespace {

std::byte* allocated(std::uint64_t bytes, std::uint64_t alignment = 1,
                     std::uint64_t preferred = 1) {
  Hints hints;
  hints.alignment = Alignment::found_in(alignment);
  hints.preferred_alignment = Alignment::found_in(preferred);
  const auto memory = heap_allocate(bytes, hints);
  EXPECT_TRUE(memory.ok()) << memory.status().message();
  return memory.ok() ? static_cast<std::byte*>(*memory) : nullptr;
}

// Of size 0 if there is none.
HeapChunk chunk_of(const void* address, std::uint64_t bytes = 1) {
  return heap_chunk_of(address, bytes).value_or(HeapChunk{});
}

std::uint64_t resident_bytes(const FileKey& file) {
  struct stat facts {};
  EXPECT_EQ(::fstat(file.fd, &facts), 0);
  return static_cast<std::uint64_t>(facts.st_blocks) * 512;
}

TEST(Heap, MeetsEveryAlignmentAtEverySize) {
  for (const std::uint64_t size : {0, 1, 4099, 262144, 262145, 3000001}) {
    for (std::uint64_t alignment = 1; alignment <= kGiB; alignment *= 8) {
      for (std::byte* memory : {allocated(size, alignment), allocated(size, 1, alignment)}) {
        ASSERT_NE(memory, nullptr);
        EXPECT_TRUE(default_alignment().holds_for(memory));
        EXPECT_EQ(address_of(memory) % alignment, 0U) << size;
        EXPECT_NE(chunk_of(memory, size).bytes, 0U);
        EXPECT_TRUE(heap_free(memory).ok());
      }
    }
  }
  EXPECT_EQ(heap_allocate(~std::uint64_t{0}, {}).status().code(), Code::no_memory);
}

TEST(Heap, FreesOnlyLiveAllocations) {
  for (const std::uint64_t size : {std::size_t{100}, kMiB, 8 * kMiB}) {
    std::byte* memory = allocated(size);
    EXPECT_EQ(heap_free(memory + 8).code(), Code::base);
    EXPECT_TRUE(heap_free(memory).ok());
    EXPECT_EQ(heap_free(memory).code(), Code::base);
  }
  int local = 0;
  EXPECT_EQ(heap_free(&local).code(), Code::base);
  EXPECT_EQ(heap_free(nullptr).code(), Code::base);
  EXPECT_FALSE(heap_chunk_of(&local, sizeof local));
}

TEST(Heap, SmallAllocationsShareFewChunksAndGiveThemBack) {
  std::vector<std::byte*> all(50000);
  std::set<std::uint64_t> chunks;
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i] = allocated(24);
    std::memcpy(all[i], &i, sizeof i);
    chunks.insert(chunk_of(all[i]).offset);
  }
  EXPECT_LE(chunks.size(), 1 + all.size() * default_alignment().bytes() / kMiB);
  const FileKey file = chunk_of(all[0]).file;
  EXPECT_GT(resident_bytes(file), 6 * kMiB);
  for (std::size_t i = 0; i < all.size(); ++i) {
    ASSERT_EQ(std::memcmp(all[i], &i, sizeof i), 0);
    ASSERT_TRUE(heap_free(all[i]).ok());
  }
  EXPECT_LT(resident_bytes(file), 3 * kMiB);
}

TEST(Heap, AnIdleChunkIsUsedAgain) {
  for (const std::uint64_t size : {std::size_t{100}, kMiB}) {
    std::set<std::uint64_t> chunks;
    for (int round = 0; round < 20; ++round) {
      std::byte* memory = allocated(size);
      chunks.insert(chunk_of(memory).offset);
      EXPECT_TRUE(heap_free(memory).ok());
    }
    EXPECT_EQ(chunks.size(), 1U);
  }
}

TEST(Heap, APeersStaleMappingReachesNoLiveData) {
  const std::uint64_t size = 3 * kMiB;
  std::byte* first = allocated(size);
  EXPECT_FALSE(heap_chunk_of(first + 1, size));
  const HeapChunk chunk = chunk_of(first, size);
  const auto peers = SharedFile::open(chunk.file)->map(chunk.offset, chunk.bytes, {});
  first[7] = std::byte{1};
  EXPECT_EQ(peers->data()[7], std::byte{1});

  EXPECT_TRUE(heap_free(first).ok());
  std::byte* second = allocated(size);
  second[7] = std::byte{2};
  EXPECT_EQ(peers->data()[7], std::byte{0});
  EXPECT_TRUE(heap_free(second).ok());
}

TEST(Heap, AForkedChildLeavesItsParentsMemoryAlone) {
  std::byte* large = allocated(3 * kMiB);
  std::byte* small = allocated(1);
  *large = *small = std::byte{1};
  in_child([&] {
    EXPECT_TRUE(heap_free(large).ok() && heap_free(small).ok());
    *allocated(1) = *allocated(3 * kMiB) = std::byte{2};
  });
  EXPECT_EQ(*large, std::byte{1});
  EXPECT_EQ(*small, std::byte{1});
  EXPECT_TRUE(heap_free(large).ok() && heap_free(small).ok());
}

// Runs `in_parent` after the fork, and `body` in the child after that.
void in_later_child(const std::function<void()>& in_parent, const std::function<void()>& body) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const Descriptor read_end(ends[0]);
  Descriptor write_end(ends[1]);
  const auto after_parent = [&] {
    write_end = Descriptor();
    char any = 0;
    EXPECT_EQ(::read(read_end.get(), &any, 1), 0);
    body();
  };
  in_child(after_parent, [&] {
    in_parent();
    write_end = Descriptor();
  });
}

TEST(Heap, S40AForkedChildHasItsOwnCopy) {
  constexpr std::uint64_t kSparse = 64 * kMiB;
  std::byte* small = allocated(1);
  std::byte* sparse = allocated(kSparse, 4 * kMiB);
  std::byte* freed = allocated(3 * kMiB);
  const std::array written{small, sparse, sparse + kSparse / 2, sparse + kSparse - 1, freed};
  for (std::byte* byte : written) *byte = std::byte{1};
  const FileKey file = chunk_of(small).file;
  const std::uint64_t resident = resident_bytes(file);
  in_later_child(
      [&] {
        EXPECT_EQ(resident_bytes(file), resident) << "the fork has touched pages";
        for (std::byte* byte : written) *byte = std::byte{2};
        sparse[kSparse / 4] = std::byte{2};
        EXPECT_TRUE(heap_free(freed).ok());
      },
      [&] {
        EXPECT_EQ(sparse[kSparse / 4], std::byte{0});
        for (std::byte* byte : written) EXPECT_EQ(std::exchange(*byte, std::byte{3}), std::byte{1});
        in_child([&] { EXPECT_EQ(std::exchange(*small, std::byte{4}), std::byte{3}); });
        EXPECT_EQ(*small, std::byte{3});
      });
  for (std::byte* byte : std::span(written).first(4)) EXPECT_EQ(*byte, std::byte{2});

  // Peers still see the parent's stores.
  const HeapChunk chunk = chunk_of(sparse);
  EXPECT_EQ(*SharedFile::open(file)->map(chunk.offset, 1, {})->data(), std::byte{2});
  EXPECT_TRUE(heap_free(small).ok() && heap_free(sparse).ok());
}

TEST(Heap, S40TheChildOfALargeHeapCopiesAPageWhenItWritesToIt) {
  constexpr std::uint64_t kBytes = ForkCopy::kMostSnapshotBytes + kMiB;
  std::byte* memory = allocated(kBytes);
  const HeapChunk chunk = chunk_of(memory);
  ASSERT_EQ(::posix_fallocate(chunk.file.fd, static_cast<off_t>(chunk.offset), kBytes), 0);
  memory[0] = memory[kMiB] = std::byte{1};
  in_later_child([&] { memory[kMiB] = std::byte{2}; },
                 [&] {
                   EXPECT_EQ(std::exchange(memory[0], std::byte{3}), std::byte{1});
                   EXPECT_EQ(std::exchange(memory[kMiB], std::byte{3}), std::byte{2});
                 });
  EXPECT_EQ(memory[0], std::byte{1});
  EXPECT_EQ(memory[kMiB], std::byte{2});
  EXPECT_TRUE(heap_free(memory).ok());
}

TEST(Heap, AForkReadsNoOtherFileThatHasTakenTheDescriptor) {
  in_child([] {
    std::byte* memory = allocated(1);
    *memory = std::byte{1};
    const Descriptor other(::memfd_create("other", 0));
    ASSERT_GE(::dup2(other.get(), chunk_of(memory).file.fd), 0);
    in_child([&] { EXPECT_EQ(*memory, std::byte{1}); });
  });
}

TEST(Heap, FallsBackToPrivateMemory) {
  in_child([] {
    limit_file_size(64 * kMiB);
    std::byte* memory = allocated(65 * kMiB, kMiB);
    ASSERT_NE(memory, nullptr);
    memory[65 * kMiB - 1] = std::byte{1};
    EXPECT_FALSE(heap_chunk_of(memory, 1));
    EXPECT_TRUE(heap_free(memory).ok());
  });
}

// Made before the heap and ended after it, as a program's own static object may be.
const struct OutlivesTheHeap {
  std::byte* memory = allocated(1000);
  ~OutlivesTheHeap() {
    if (!heap_free(memory).ok()) std::abort();
  }
} kOutlivesTheHeap;

TEST(Heap, ThreadsGetDistinctMemory) {
  std::vector<std::jthread> threads;
  for (int id = 1; id <= 4; ++id) {
    threads.emplace_back([id] {
      for (int round = 0; round < 300; ++round) {
        std::byte* memory = allocated(std::size_t{1} << (round % 23));
        *memory = static_cast<std::byte>(id);
        std::this_thread::yield();
        EXPECT_EQ(*memory, static_cast<std::byte>(id));
        EXPECT_TRUE(heap_free(memory).ok());
      }
    });
  }
}

}  // namespace
}  // namespace plumb::core
