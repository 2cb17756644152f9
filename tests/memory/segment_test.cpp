#include "memory/segment.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "process.hpp"

namespace plumb::core {
namespace {

using testing::HasSubstr;

TEST(Mapping, HasAnyAlignmentAndSize) {
  const auto file = SharedFile::create("test", kMiB);
  for (const std::uint64_t alignment : {std::size_t{1}, 4 * kKiB, 2 * kMiB, kGiB}) {
    for (const std::uint64_t size : {0, 17, 70001}) {
      const Alignment asked = Alignment::found_in(alignment);
      for (const auto& mapping : {Mapping::anonymous(size, asked), file->map(0, size, asked)}) {
        ASSERT_TRUE(mapping.ok()) << mapping.status().message();
        EXPECT_TRUE(mapping->data() != nullptr && asked.holds_for(mapping->data()));
        EXPECT_EQ(mapping->size(), size);
        EXPECT_EQ(std::count(mapping->data(), mapping->data() + size, std::byte{}), size);
      }
    }
  }
  EXPECT_EQ(Mapping::anonymous(~std::uint64_t{0}, {}).status().code(), Code::no_memory);
}

TEST(Mapping, EndsWithItsLastOwner) {
  const auto mapped = [](std::byte* page) { return ::msync(page, 1, MS_ASYNC) == 0; };
  Mapping owner = std::move(*Mapping::anonymous(1, Alignment::exactly<kMiB>()));
  std::byte* page = owner.data();
  EXPECT_TRUE(mapped(page));
  owner = {};
  EXPECT_FALSE(mapped(page));
}

TEST(SharedFile, AnotherProcessSeesTheSameBytes) {
  const std::uint64_t page = page_alignment().bytes();
  const auto file = SharedFile::create("test", 2 * page);
  const auto ours = file->map(0, 2 * page, {});
  in_child([&] {
    const auto opened = SharedFile::open(file->key());
    ASSERT_TRUE(opened.ok()) << opened.status().message();
    opened->map(page, 6, {})->data()[5] = std::byte{42};
  });
  EXPECT_EQ(ours->data()[page + 5], std::byte{42});

  struct stat facts {};
  ASSERT_EQ(::fstat(file->key().fd, &facts), 0);
  EXPECT_EQ(facts.st_mode & ACCESSPERMS, 0600U);
}

TEST(SharedFile, MapsOnlyWhatExists) {
  const std::uint64_t page = page_alignment().bytes();
  auto file = SharedFile::create("test", page);
  const auto opened = SharedFile::open(file->key());
  EXPECT_EQ(opened->map(page, 1, {}).status().code(), Code::range);
  EXPECT_EQ(opened->map(page, -page, {}).status().code(), Code::range);
  ASSERT_TRUE(file->grow(page + 1).ok());
  EXPECT_TRUE(opened->map(page, 1, {}).ok());
}

TEST(SharedFile, RefusesAKeyThatNamesSomethingElse) {
  const auto file = SharedFile::create("test", 1);
  FileKey stale = file->key();
  ++stale.inode;
  EXPECT_THAT(std::string(SharedFile::open(stale).status().message()), HasSubstr("not the peer's"));

  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const std::array others{Descriptor(ends[0]), Descriptor(ends[1]),
                          Descriptor(::memfd_create("other", 0))};
  for (const Descriptor& other : others) {
    struct stat facts {};
    ASSERT_EQ(::fstat(other.get(), &facts), 0);
    EXPECT_FALSE(SharedFile::open({::getpid(), other.get(), facts.st_ino}).ok());
  }
  EXPECT_FALSE(SharedFile::open({}).ok());
}

TEST(SharedFile, ReportsTheFileSizeLimitWithoutASignal) {
  in_child([] {
    limit_file_size(kGiB);
    EXPECT_TRUE(SharedFile::create("test", kGiB).ok());
    EXPECT_THAT(std::string(SharedFile::create("test", kGiB + 1).status().message()),
                HasSubstr("ulimit -f"));
  });
}

TEST(Affordable, NamesTheSizeThatIsTooLarge) {
  EXPECT_TRUE(check_affordable(kMiB).ok());
  const Status refused = check_affordable(kGiB * kGiB);
  EXPECT_EQ(refused.code(), Code::no_memory);
  EXPECT_THAT(std::string(refused.message()), HasSubstr(std::to_string(kGiB * kGiB)));
}

TEST(Affordable, FindsTheTightestCgroupOfEitherVersion) {
  const std::string root = fmt::format("{}plumb-cgroup-{}", testing::TempDir(), ::getpid());
  const auto write = [&](const std::string& name, const char* text) {
    std::filesystem::create_directories(std::filesystem::path(root + name).parent_path());
    std::ofstream(root + name) << text;
  };
  const auto limit_for = [&](const char* membership) {
    write("/cgroup", membership);
    return cgroup_memory_limit(root + "/cgroup", root);
  };
  write("/job/step/memory.max", "max\n");
  write("/job/memory.max", "5000\n");
  write("/memory/job/memory.limit_in_bytes", "3000\n");
  write("/memory/memory.limit_in_bytes", "4000\n");

  EXPECT_EQ(limit_for("0::/job/step\n"), 5000U);
  EXPECT_EQ(limit_for("5:cpu:/other\n4:blkio,memory:/job\n0::/job/step\n"), 3000U);
  EXPECT_EQ(limit_for("4:memory:/outside/the/container\n"), 4000U);
  EXPECT_EQ(limit_for("0::/\n"), std::nullopt);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace plumb::core
