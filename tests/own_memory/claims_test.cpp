// Moving pages and moving them back, in one process.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <future>
#include <random>
#include <thread>

#include "memory/memory_areas.hpp"
#include "memory/own_memory.hpp"
#include "memory/write_guard.hpp"
#include "tests/memory/process.hpp"
#include "tests/own_memory/pages.hpp"

namespace plumb::core {
namespace {

using namespace owntest;
using Wish = MemoryClaim::Wish;

MemoryClaim moved(ConstBytes memory) {
  MemoryClaim claim(memory, Wish::move);
  EXPECT_EQ(claim.outcome(), MoveOutcome::moved) << explain(claim.outcome());
  return claim;
}

MoveOutcome outcome_for(ConstBytes memory) { return MemoryClaim(memory, Wish::move).outcome(); }

// The memory that the file of moved pages takes.
std::uint64_t bytes_in_file() {
  const Pages page(1);
  const MemoryClaim claim = moved(page.all());
  struct stat facts {};
  EXPECT_EQ(::fstat(moved_chunk_of(page.at(0), 1).value_or(HeapChunk()).file.fd, &facts), 0);
  return facts.st_blocks * S_BLKSIZE - kPage;
}

std::size_t count_areas(ConstBytes memory) { return areas_in(AddressRange::of(memory))->size(); }

void refuse_system_call(unsigned number, unsigned error) {
  std::array<sock_filter, 4> code{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{code.size(), code.data()};
  ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

TEST(Moving, KeepsEveryByteAndGivesPrivateMemoryBack) {
  for (const std::size_t count : {std::size_t{1}, std::size_t{3}, 5 * kMiB / kPage}) {
    const Pages pages(count + 2);
    fill(pages.all());
    const Bytes window = pages.span(1, count).subspan(13, count * kPage - 20);
    MemoryClaim claim = moved(window);
    EXPECT_EQ(move_outcome_of(window), MoveOutcome::moved);
    EXPECT_EQ(sharing_of(pages.all()), "p" + std::string(count, 's') + "p");
    EXPECT_TRUE(is_filled(pages.all()));
    fill(pages.all(), 1);
    claim = {};
    EXPECT_EQ(sharing_of(pages.all()), std::string(count + 2, 'p'));
    EXPECT_TRUE(is_filled(pages.all(), 1));
    EXPECT_FALSE(moved_chunk_of(window.data(), 1));
    EXPECT_EQ(bytes_in_file(), 0);
    ASSERT_EQ(::madvise(pages.at(1), kPage, MADV_DONTNEED), 0);
    EXPECT_EQ(*pages.word(kPage), 0);
  }
}

TEST(Moving, TakesStaticArraysWithoutAnInitialValue) {
  alignas(64 * kKiB) static std::array<std::byte, 64 * kKiB> array;
  fill(array);
  const MemoryClaim claim = moved(array);
  EXPECT_TRUE(is_filled(array));
}

TEST(Moving, LeavesUntouchedPagesFree) {
  const Pages pages(128 * kMiB / kPage);
  ::madvise(pages.at(0), pages.all().size(), MADV_NOHUGEPAGE);
  *pages.word(70 * kMiB) = 7;
  MemoryClaim claim = moved(pages.all());
  EXPECT_EQ(bytes_in_file(), 3 * kPage);  // With the first and the last.
  *pages.word(90 * kMiB) = 9;
  claim = {};
  std::vector<unsigned char> present(pages.all().size() / kPage);
  ASSERT_EQ(::mincore(pages.at(0), pages.all().size(), present.data()), 0);
  EXPECT_LE(std::count(present.begin(), present.end(), 1) * kPage, 8 * kMiB);  // As huge pages.
  EXPECT_EQ(*pages.word(70 * kMiB), 7);
  EXPECT_EQ(*pages.word(90 * kMiB), 9);
}

TEST(Moving, GivesTheAdviceOfHugePagesBack) {
  for (const bool wanted : {false, true}) {
    const Pages pages(4 * kMiB / kPage);
    // A kernel without them refuses it.
    const bool advised = wanted && ::madvise(pages.at(0), 4 * kMiB, MADV_HUGEPAGE) == 0;
    moved(pages.all());
    std::ifstream areas("/proc/self/smaps");
    const std::string start = fmt::format("{:x}-", address_of(pages.at(0)));
    std::string line;
    while (std::getline(areas, line) && !line.starts_with(start)) continue;
    while (std::getline(areas, line) && !line.starts_with("VmFlags:")) continue;
    EXPECT_EQ(line.find(" hg") != std::string::npos, advised) << line;
    EXPECT_EQ(count_areas(pages.all()), 1);
  }
}

TEST(Moving, KeepsAPageSharedUntilItsLastClaimEnds) {
  std::mt19937 random(1);
  const Pages pages(12);
  fill(pages.all());
  std::vector<std::pair<Bytes, MemoryClaim>> claims;
  for (int step = 0; step < 200; ++step) {
    if (claims.size() > random() % 6) {
      claims.erase(claims.begin() + random() % claims.size());
    } else {
      const Bytes window = pages.all().subspan(random() % (8 * kPage), 1 + random() % (4 * kPage));
      claims.emplace_back(window, moved(window));
    }
    std::string expected(12, 'p');
    for (const auto& [window, claim] : claims) {
      const std::size_t first = (window.data() - pages.at(0)) / kPage;
      std::fill(&expected[first], &expected[(&window.back() - pages.at(0)) / kPage + 1], 's');
      EXPECT_TRUE(moved_chunk_of(window.data(), window.size()));
    }
    ASSERT_EQ(sharing_of(pages.all()), expected);
  }
  EXPECT_TRUE(is_filled(pages.all()));
}

TEST(Moving, ReplacesNoPageThatAPeerMayBeCopyingTo) {
  const Pages pages(3);
  MemoryClaim copied(pages.span(0, 1).first(8), Wish::stay);
  EXPECT_EQ(outcome_for(pages.all().subspan(8)), MoveOutcome::in_use);
  copied = {};
  MemoryClaim claim = moved(pages.all().subspan(8));
  copied = MemoryClaim(pages.span(0, 1).first(8), Wish::stay);
  claim = {};
  EXPECT_EQ(sharing_of(pages.all()), "spp");
  copied = {};
  EXPECT_EQ(sharing_of(pages.all()), "ppp");
}

TEST(Moving, ThousandsOfRegionsTakeFewAreasAndNoDescriptors) {
  constexpr std::size_t kRegions = 2000;
  const auto count_descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const Pages pages(kRegions);
  std::vector<MemoryClaim> claims;
  claims.push_back(moved(pages.span(0, 1)));
  const auto descriptors = count_descriptors();
  for (std::size_t i = 1; i < kRegions; ++i) claims.push_back(moved(pages.span(i, 1)));
  EXPECT_EQ(count_descriptors(), descriptors);
  EXPECT_LE(count_areas(pages.all()), 4);
  std::shuffle(claims.begin(), claims.end(), std::mt19937(1));
  claims.clear();
  EXPECT_LE(count_areas(pages.all()), 4);
}

// Each store is of the count so far, which the next one checks.
void expect_no_store_is_lost() {
  const Pages pages(40);
  std::atomic<bool> stop = false;
  std::atomic<int> rounds = 0;
  std::thread writer([&] {
    for (std::int64_t count = 0; !stop; ++count, ++rounds) {
      for (const std::size_t offset : {std::size_t{0}, 20 * kPage, 40 * kPage - 8}) {
        const std::atomic_ref word(*pages.word(offset));
        if (word.load(std::memory_order_relaxed) != count) stop = true;
        word.store(count + 1, std::memory_order_relaxed);
      }
    }
  });
  for (int i = 0; (i < 200 || rounds < 100000) && !stop; ++i) {
    moved(pages.all().subspan(8, 40 * kPage - 16));
  }
  EXPECT_FALSE(stop.exchange(true));
  writer.join();
}

TEST(OtherThreads, LoseNoStore) { expect_no_store_is_lost(); }

TEST(OtherThreads, LoseNoStoreWithoutPrivileges) {
  in_child([] {
    ASSERT_TRUE(drop_capabilities());
    expect_no_store_is_lost();
  });
}

TEST(OtherThreads, LoseNoFirstStoreToAPage) {
  constexpr std::size_t kCount = 2048;
  for (int round = 0; round < 8; ++round) {
    const Pages pages(kCount);
    std::thread writer([&] {
      for (std::size_t page = kCount; page-- > 0;) {
        std::atomic_ref(*pages.word(page * kPage)).store(1, std::memory_order_relaxed);
      }
    });
    const MemoryClaim claim = moved(pages.all());
    writer.join();
    for (std::size_t page = 0; page < kCount; ++page) ASSERT_EQ(*pages.word(page * kPage), 1);
  }
}

TEST(OtherThreads, MayAllocateAndMoveBesideTheWindow) {
  const auto churn = [] {
    for (std::size_t i = 0; i < 200; ++i) {
      const ByteString neighbour(16 + i, std::byte{1});
      ByteString window(24 + 40 * i);
      fill(window);
      MemoryClaim(window, Wish::move).outcome();
      ASSERT_TRUE(is_filled(window));
    }
  };
  std::thread other(churn);
  churn();
  other.join();
}

TEST(Refusals, Stacks) {
  const auto try_own_stack = [] {
    const std::uintptr_t frame = address_of(__builtin_frame_address(0));
    EXPECT_EQ(outcome_for({pointer_to(frame), 8}), MoveOutcome::stack);
    EXPECT_EQ(outcome_for(std::as_bytes(std::span(&errno, 1))), MoveOutcome::stack);
    return frame;
  };
  const std::uintptr_t first_threads = try_own_stack();
  std::promise<std::uintptr_t> frame;
  std::promise<void> done;
  std::thread other([&] {
    EXPECT_EQ(outcome_for({pointer_to(first_threads), 8}), MoveOutcome::stack);
    frame.set_value(try_own_stack());
    done.get_future().wait();
  });
  EXPECT_EQ(outcome_for({pointer_to(frame.get_future().get() - 64 * kKiB), 8}), MoveOutcome::stack);
  done.set_value();
  other.join();
}

TEST(Refusals, TheHeadOfAnArena) {
  const Pages pages(8 * kMiB / kPage + 1);
  const std::size_t head = Alignment::exactly<8 * kMiB>().padding(address_of(pages.at(0)));
  const Bytes window = pages.all().subspan(head + 3000, 8);
  moved(window);
  *pages.word(head) = static_cast<std::int64_t>(address_of(pages.at(0)) + head + 48);
  EXPECT_EQ(outcome_for(window), MoveOutcome::stack);
}

TEST(Refusals, FilesAndSharedMemory) {
  static std::array<std::byte, 8> initialised{std::byte{1}};
  EXPECT_EQ(outcome_for(initialised), MoveOutcome::file);
  const Pages pages(3);
  ASSERT_NE(::mmap(pages.at(2), kPage, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
            MAP_FAILED);
  EXPECT_EQ(outcome_for(pages.all()), MoveOutcome::file);
}

TEST(Refusals, ReadOnlyAndUnmappedPages) {
  const Pages pages(4);
  ::mprotect(pages.at(1), kPage, PROT_READ);
  ::munmap(pages.at(3), kPage);
  EXPECT_EQ(outcome_for(pages.span(0, 2)), MoveOutcome::inaccessible);
  EXPECT_EQ(outcome_for(pages.span(2, 2)), MoveOutcome::inaccessible);
  EXPECT_EQ(outcome_for({pointer_to(0), 8}), MoveOutcome::inaccessible);
  EXPECT_EQ(outcome_for({pointer_to(~std::uintptr_t{0} - 8), 8}), MoveOutcome::inaccessible);
}

TEST(Refusals, PagesOfAnotherUserfaultfdUndoTheRest) {
  const Pages pages(4);
  fill(pages.all());
  WriteGuard other;
  ASSERT_TRUE(other.open() && other.enrol(AddressRange::of(pages.span(2, 2))));
  const MemoryClaim claim(pages.all(), Wish::move);
  EXPECT_EQ(claim.outcome(), MoveOutcome::no_protection);
  EXPECT_EQ(sharing_of(pages.all()), "pppp");
  EXPECT_TRUE(is_filled(pages.all()));
}

TEST(Refusals, ByTheSystem) {
  const auto expect = [](MoveOutcome outcome, const auto& restrict) {
    in_child([&] {
      const Pages pages(3);
      fill(pages.all());
      restrict();
      EXPECT_EQ(outcome_for(pages.all()), outcome);
      EXPECT_TRUE(is_filled(pages.all()));
      fill(pages.all(), 1);  // Would wait for ever if they were still protected.
    });
  };
  expect(MoveOutcome::no_protection, [] { refuse_system_call(SYS_userfaultfd, EPERM); });
  expect(MoveOutcome::no_resources, [] { refuse_system_call(SYS_pwrite64, ENOMEM); });
  expect(MoveOutcome::no_resources, [] { limit_file_size(kGiB); });
}

TEST(Refusals, NearTheLimitOnAreas) {
  AreaBudget none(0.0);
  EXPECT_FALSE(none.grant(1));
  AreaBudget half(0.5);
  EXPECT_TRUE(half.grant(4));
  EXPECT_FALSE(half.grant(std::int64_t{1} << 40));
}

// A file in a private /dev stands in for the card.
TEST(Devices, KeepPagesAsTheyAre) {
  in_child([] {
    const std::string ids = fmt::format("0 {} 1", ::geteuid());
    const std::string groups = fmt::format("0 {} 1", ::getegid());
    ASSERT_EQ(::unshare(CLONE_NEWUSER | CLONE_NEWNS), 0);
    std::ofstream("/proc/self/uid_map") << ids;
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/gid_map") << groups;
    ASSERT_EQ(::mount("none", "/dev", "tmpfs", 0, nullptr), 0);
    ASSERT_EQ(::mkdir("/dev/infiniband", S_IRWXU), 0);
    const Pages pages(2);
    MemoryClaim earlier = moved(pages.span(0, 1));
    std::ofstream card("/dev/infiniband/uverbs0");
    EXPECT_EQ(outcome_for(pages.span(1, 1)), MoveOutcome::device);
    earlier = {};
    EXPECT_EQ(sharing_of(pages.all()), "sp");
    card.close();
    moved(pages.span(1, 1));
    EXPECT_EQ(sharing_of(pages.all()), "pp");
  });
}

TEST(ChangedMemory, NewPagesAtTheAddressAreLeftAloneOrMovedAnew) {
  const Pages pages(4);
  const auto map_anew = [&] {
    ASSERT_NE(::mmap(pages.at(1), 2 * kPage, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
              MAP_FAILED);
  };
  fill(pages.all());
  MemoryClaim stale = moved(pages.all());
  map_anew();
  {
    const MemoryClaim copied(pages.span(1, 2), Wish::stay);
    EXPECT_FALSE(moved_chunk_of(pages.at(1), 8));
  }
  {
    const MemoryClaim anew = moved(pages.all());
    EXPECT_EQ(sharing_of(pages.all()), "ssss");
    EXPECT_EQ(*pages.word(kPage), 0);
  }
  map_anew();
  fill(pages.span(1, 2), 5);
  ::munmap(pages.at(3), kPage);
  stale = {};
  EXPECT_EQ(sharing_of(pages.all()), "ppp-");
  EXPECT_TRUE(is_filled(pages.span(0, 1)) && is_filled(pages.span(1, 2), 5));
  EXPECT_EQ(bytes_in_file(), 0);
}

TEST(ChangedMemory, RemappedPagesKeepTheirContents) {
  const Pages pages(4);
  const Pages elsewhere(2);
  fill(pages.span(2, 2));
  MemoryClaim claim = moved(pages.all());
  ASSERT_EQ(
      ::mremap(pages.at(2), 2 * kPage, 2 * kPage, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere.at(0)),
      elsewhere.at(0));
  claim = {};
  EXPECT_EQ(sharing_of(elsewhere.all()), "pp");
  EXPECT_TRUE(is_filled(elsewhere.all()));
  EXPECT_EQ(bytes_in_file(), 0);
}

TEST(ChangedMemory, GrowsOnlyOnceItIsPrivate) {
  const Pages pages(8);
  const MemoryClaim neighbour = moved(pages.span(4, 4));
  MemoryClaim claim = moved(pages.span(0, 4));
  EXPECT_EQ(::mremap(pages.at(0), 4 * kPage, 8 * kPage, MREMAP_MAYMOVE), MAP_FAILED);
  claim = {};
  EXPECT_EQ(count_areas(pages.span(0, 4)), 1);
}

TEST(ChangedMemory, ReallocWorksBeforeAndAfterTheClaimEnds) {
  for (const std::size_t bytes : {std::size_t{100}, 100 * kKiB, 3 * kMiB}) {
    for (const bool ends_first : {false, true}) {
      auto* memory = static_cast<std::byte*>(std::malloc(bytes));
      fill({memory, bytes});
      MemoryClaim claim = moved({memory, bytes});
      if (ends_first) claim = {};
      auto* const grown = static_cast<std::byte*>(std::realloc(memory, 2 * bytes));
      fill({grown + bytes, bytes}, 3);
      claim = {};
      EXPECT_TRUE(is_filled({grown, bytes}) && is_filled({grown + bytes, bytes}, 3));
      EXPECT_EQ(sharing_of({grown, 2 * bytes}).find('s'), std::string::npos);
      std::free(grown);
    }
  }
}

TEST(ChangedMemory, KeepsItsProtection) {
  const Pages pages(2);
  MemoryClaim claim = moved(pages.all());
  ::mprotect(pages.at(1), kPage, PROT_READ);
  claim = {};
  EXPECT_EQ(sharing_of(pages.all()), "pp");
  EXPECT_EQ(areas_in(AddressRange::of(pages.span(1, 1)))->at(0).protection, PROT_READ);
}

TEST(Fork, NeitherProcessSeesTheOthersStores) {
  const Pages pages(5);
  ByteString among_plumbs_own(100);
  fill(pages.all());
  fill(among_plumbs_own);
  MemoryClaim claim = moved(pages.all().subspan(100, 4 * kPage));
  const MemoryClaim small = moved(among_plumbs_own);
  std::array<int, 2> gate{};
  ASSERT_EQ(::pipe(gate.data()), 0);
  char token = 0;
  in_child(
      [&] {
        EXPECT_EQ(::read(gate[0], &token, 1), 1);
        EXPECT_TRUE(is_filled(pages.all()));
        EXPECT_EQ(sharing_of(pages.all()), "ppppp");
        fill(pages.all(), 2);
        fill(among_plumbs_own, 2);
        claim = {};
        moved(pages.all());
        EXPECT_TRUE(is_filled(pages.all(), 2));
      },
      [&] {
        fill(pages.all(), 1);
        EXPECT_EQ(::write(gate[1], &token, 1), 1);
      });
  EXPECT_TRUE(is_filled(pages.all(), 1) && is_filled(among_plumbs_own));
  for (const int fd : gate) ::close(fd);
}

TEST(Fork, FromAThreadThatHasAWindowInItsArena) {
  std::thread([] {
    std::vector<ByteString> buffers(20, ByteString(500));
    std::vector<MemoryClaim> claims;
    claims.reserve(buffers.size());
    for (ByteString& buffer : buffers) claims.emplace_back(buffer, Wish::move);
    in_child([&] { buffers.assign(100, ByteString(700, std::byte{1})); });
    for (const ByteString& buffer : buffers) EXPECT_EQ(buffer, ByteString(500));
  }).join();
}

TEST(Fork, OfMuchMemoryStillCopiesTheNeighbours) {
  const Pages pages(260 * kMiB / kPage);
  const MemoryClaim claim = moved(pages.all().subspan(8));
  for (std::size_t at = 0; at < pages.all().size(); at += kPage) *pages.word(at) = 1;
  std::array<int, 2> gate{};
  ASSERT_EQ(::pipe(gate.data()), 0);
  char token = 0;
  in_child(
      [&] {
        EXPECT_EQ(::read(gate[0], &token, 1), 1);
        EXPECT_EQ(*pages.word(0), 1);
        EXPECT_EQ(std::exchange(*pages.word(kMiB), 3), 1);
      },
      [&] {
        *pages.word(0) = 2;
        EXPECT_EQ(::write(gate[1], &token, 1), 1);
      });
  EXPECT_EQ(*pages.word(kMiB), 1);
  for (const int fd : gate) ::close(fd);
}

TEST(Areas, BothSourcesAgree) {
  const Pages pages(4);
  const MemoryClaim claim = moved(pages.span(1, 2));
  static int initialised = 1;
  for (const AddressRange range : {AddressRange::of(pages.all()),
                                   AddressRange::of(std::as_bytes(std::span(&initialised, 1)))}) {
    EXPECT_TRUE(areas_in(range) == listed_areas_in(range));
    EXPECT_FALSE(listed_areas_in(range)->empty());
  }
}

}  // namespace
}  // namespace plumb::core
