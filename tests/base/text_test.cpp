#include "base/text.hpp"

#include <gtest/gtest.h>

#include <array>

#include "base/bytes.hpp"

namespace plumb::core {
namespace {

TEST(Text, SizesAsPeopleTypeThem) {
  for (const char* text : {"2M", "2m", "2MiB", " 2 MB ", "0x200000", "0X200000", "2048k", "2097152",
                           "2097152 bytes", "2M\r\n"}) {
    EXPECT_EQ(parse_size(text), 2 * kMiB) << text;
  }
  EXPECT_EQ(parse_size("0128"), 128U);
  EXPECT_EQ(parse_size("0x1B"), 27U);
  EXPECT_EQ(parse_size("4T"), 4096 * kGiB);
}

TEST(Text, BadSizesAreRefused) {
  for (const char* text : {"", " ", "M", "-1", "1.5M", "2 2", "2MM", "2X", "0x", "1e3", "16777216T",
                           "18446744073709551616"}) {
    EXPECT_FALSE(parse_size(text)) << text;
  }
}

TEST(Text, Flags) {
  for (const char* text : {"TRUE", "yes", " On ", "1"}) EXPECT_EQ(parse_flag(text), true) << text;
  for (const char* text : {"False", "NO", "off", "0"}) EXPECT_EQ(parse_flag(text), false) << text;
  for (const char* text : {"", "2", "maybe", "on off"}) EXPECT_FALSE(parse_flag(text)) << text;
}

TEST(Text, Durations) {
  for (const char* text : {"90", "90s", " 90 Sec ", "1.5min", "1.5m", "90000ms", "0.025h"}) {
    EXPECT_EQ(parse_duration(text), std::chrono::seconds(90)) << text;
  }
  for (const char* text : {"", "0", "-1", "0.1ms", "10001h", "inf", "nan", "s", "5 days", "1,5"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Text, ListsSkipEmptyItems) {
  EXPECT_EQ(list_items(" a, b,,c\td,"), (std::vector<std::string_view>{"a", "b", "c", "d"}));
  EXPECT_EQ(list_items("/a b::/c", ":"), (std::vector<std::string_view>{"/a b", "/c"}));
  EXPECT_TRUE(list_items(" , ").empty());
}

TEST(Text, NearestName) {
  constexpr std::array<std::string_view, 3> kNames{"stats", "audit", "timeout"};
  EXPECT_EQ(nearest_name("STAT", kNames), "stats");
  EXPECT_EQ(nearest_name("adit", kNames), "audit");
  EXPECT_EQ(nearest_name("time_out", kNames), "timeout");
}

TEST(Text, QuotedTextIsOneShortLine) {
  EXPECT_EQ(in_quotes("a\n{}\x1b"), "\"a?{}?\"");
  EXPECT_LT(in_quotes(std::string(kMiB, 'x')).size(), 100U);
}

}  // namespace
}  // namespace plumb::core
