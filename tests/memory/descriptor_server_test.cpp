#include "memory/descriptor_server.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace plumb::core {
namespace {

using namespace std::chrono_literals;

class ServedFile : public testing::Test {
 protected:
  ~ServedFile() override { remove_descriptor_source(source.pid); }

  const DescriptorSource source = DescriptorSource::random();
  const Result<SharedFile> file = SharedFile::create("test", 100);
};

TEST_F(ServedFile, IsOpenedFromAServerThatStartsLate) {
  Result<std::unique_ptr<DescriptorServer>> server = fail(Code::system, "not started");
  std::jthread starter([&] {
    std::this_thread::sleep_for(20ms);
    server = DescriptorServer::start(source);
  });
  ASSERT_TRUE(add_descriptor_source(source, file->key(), 30s).ok());
  starter.join();
  const auto own = file->map(0, 100, {});
  own->data()[99] = std::byte{41};
  EXPECT_EQ(SharedFile::open(file->key())->map(0, 100, {})->data()[99], std::byte{41});
  EXPECT_FALSE(has_ended(source));

  server->reset();
  EXPECT_TRUE(has_ended(source));
  EXPECT_EQ(SharedFile::open(file->key()).status().code(), Code::peer_failed);
}

TEST_F(ServedFile, IsRefusedForAStaleKey) {
  const auto server = DescriptorServer::start(source);
  FileKey stale = file->key();
  ++stale.inode;
  for (const FileKey& key : {stale, FileKey{}}) {
    EXPECT_THAT(std::string(request_descriptor(source, key).status().message()),
                testing::HasSubstr("did not hand over"));
  }
  EXPECT_TRUE(request_descriptor(source, file->key()).ok());
}

TEST_F(ServedFile, IsNotHandedOverWithoutTheSecret) {
  const auto server = DescriptorServer::start(source);
  for (const std::size_t half : {0, 1}) {
    DescriptorSource wrong = source;
    ++wrong.secret[half];
    EXPECT_THAT(std::string(add_descriptor_source(wrong, file->key(), 20ms).message()),
                testing::HasSubstr("PLUMB_TIMEOUT"));
    EXPECT_FALSE(descriptor_source_of(source.pid));
  }
  EXPECT_TRUE(add_descriptor_source(source, file->key(), 30s).ok());
}

}  // namespace
}  // namespace plumb::core
