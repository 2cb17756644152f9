#include "bootstrap/pmi_line.hpp"

#include <gtest/gtest.h>

namespace plumb::core {
namespace {

TEST(PmiLine, TakesFieldsInAnyOrderAndSkipsLooseWords) {
  const auto line = PmiLine::parse("value=a=b  msg=no such key cmd=get_result size=-12 ");
  ASSERT_TRUE(line.ok());
  EXPECT_EQ(line->command(), "get_result");
  EXPECT_EQ(line->field("value"), "a=b");
  EXPECT_EQ(line->number("size"), -12);
  EXPECT_EQ(line->number("value"), std::nullopt);
  EXPECT_EQ(line->field("key"), std::nullopt);
  EXPECT_TRUE(line->succeeded());
  EXPECT_FALSE(PmiLine::parse("cmd=put_result rc=-1")->succeeded());
}

TEST(PmiLine, RefusesALineWithoutACommandOrWithTooManyFields) {
  for (const char* text : {"", "hello", "cmd=", "mcmd=spawn"}) {
    EXPECT_EQ(PmiLine::parse(text).status().code(), Code::protocol) << text;
  }
  std::string many = "cmd=put";
  for (std::size_t i = 1; i < kMaxPmiFields; ++i) many += " a=b";
  EXPECT_TRUE(PmiLine::parse(many).ok());
  EXPECT_EQ(PmiLine::parse(many + " a=b").status().code(), Code::limit);
}

TEST(PmiLineBuffer, GivesTheSameLinesHoweverTheStreamIsCut) {
  const std::string_view stream = "cmd=one\ncmd=two a=1\ncmd=unfinished";
  for (std::size_t step = 1; step <= stream.size(); ++step) {
    PmiLineBuffer buffer;
    std::string commands;
    for (std::size_t at = 0; at < stream.size(); at += step) {
      buffer.append(stream.substr(at, step));
      while (true) {
        const auto line = buffer.next();
        ASSERT_TRUE(line.ok());
        if (!*line) break;
        commands += (*line)->command();
      }
    }
    EXPECT_EQ(commands, "onetwo") << step;
  }
}

TEST(PmiLineBuffer, RefusesALongLineBeforeItEnds) {
  PmiLineBuffer buffer;
  buffer.append(std::string(kMaxPmiLine, 'x'));
  EXPECT_TRUE(buffer.next().ok());
  buffer.append("x");
  EXPECT_EQ(buffer.next().status().code(), Code::limit);
}

TEST(Hex, CarriesEveryByteAndRefusesOtherText) {
  ByteString bytes;
  for (int value = 0; value < 256; ++value) bytes.push_back(static_cast<std::byte>(value));
  EXPECT_EQ(to_hex(ConstBytes(bytes).subspan(9, 2)), "090a");
  EXPECT_EQ(from_hex(to_hex(bytes)), bytes);
  for (const char* text : {"0", "0g", "-1", " 1", "0x"}) EXPECT_FALSE(from_hex(text)) << text;
}

}  // namespace
}  // namespace plumb::core
