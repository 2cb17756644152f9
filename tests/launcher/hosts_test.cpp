#include "tools/plumbrun/hosts.hpp"

#include <gmock/gmock.h>

#include "tools/plumbrun/slurm.hpp"

namespace plumb::run {
namespace {

// "a:2 b:1 ", or the failure's message.
std::string spelt(const core::Result<Hosts>& hosts) {
  if (!hosts.ok()) return std::string(hosts.status().message());
  std::string text;
  for (const Host& host : *hosts) text += fmt::format("{}:{} ", host.name, host.slots);
  return text;
}

TEST(HostFile, ReadsTheSameHostsHoweverTheyAreTyped) {
  for (const char* text : {
           "a slots=2\nb.example slots=1\n",
           "a:2\nb.example",
           "a\nb.example\nA\n",
           "a:2\r\nb.example\r\n",
           "a:2\rb.example\r",
           "\xEF\xBB\xBF# nodes\n\n\ta\tSLOTS = 2  # two\n   \nb.example : 1#one\n\n",
           "a slots=2 max_slots=8\nb.example max-slots=1\n",
       }) {
    EXPECT_EQ(spelt(parse_host_file(text)), "a:2 b.example:1 ") << text;
  }
}

TEST(HostFile, NamesABadLineByItsNumber) {
  for (const std::string line :
       {"b slots=0", "b:-1", "b:", "b:two", "b:2.5", "b 2", "b c", "b,c", "b cpus=2", "b:2 slots=3",
        "b:99999999999", "b:10000000", "-b", "b;c", "$b", ":2", "fd00::2"}) {
    EXPECT_THAT(spelt(parse_host_file("a\r\n\r\n" + line)), testing::StartsWith("line 3: "))
        << line;
  }
  EXPECT_THAT(spelt(parse_host_file(std::string(kMaxHostName + 1, 'a'))),
              testing::StartsWith("line 1: "));
  EXPECT_EQ(spelt(parse_host_file("# none\n")), "no host is named");
  EXPECT_THAT(spelt(parse_host_file({"\xFF\xFEx\0", 4})), testing::HasSubstr("UTF-16"));
}

TEST(HostList, AddsUpRepeatedNames) {
  EXPECT_EQ(spelt(parse_host_list("a, b:3,a,10.0.0.1:2,")), "a:2 b:3 10.0.0.1:2 ");
}

TEST(Placement, FillsSlotsInOrderAndSharesOutTheRest) {
  const Hosts hosts{{"a", 2}, {"b", 1}};
  EXPECT_EQ(spelt(place_ranks(hosts, 1)), "a:1 ");
  EXPECT_EQ(spelt(place_ranks(hosts, 3)), "a:2 b:1 ");
  EXPECT_EQ(spelt(place_ranks(hosts, 7)), "a:5 b:2 ");
}

TEST(SlurmAllocation, ExpandsRangesAndRepeats) {
  EXPECT_EQ(spelt(parse_slurm_allocation("n[09-10,7],big", "2(x3),1")), "n09:2 n10:2 n7:2 big:1 ");
  EXPECT_EQ(spelt(parse_slurm_allocation("r[1-2]n[9-10]x", "1(x4)")),
            "r1n9x:1 r1n10x:1 r2n9x:1 r2n10x:1 ");
}

TEST(SlurmAllocation, RefusesWhatIsMalformedOrHuge) {
  for (const char* nodes : {"", "a,", "n[", "n[]", "n[2-1]", "n[a-b]", "a,b", "n[0-2147483647]"}) {
    EXPECT_FALSE(parse_slurm_allocation(nodes, "1").ok()) << nodes;
  }
  for (const char* nodes : {"a,a", "n1,n[1]", "a,-oProxyCommand=b", "a,b c", "a,$(b)"}) {
    EXPECT_FALSE(parse_slurm_allocation(nodes, "1,1").ok()) << nodes;
  }
  for (const char* tasks : {"", "0", "1(x", "1(x)", "1,1", "9(x2147483647)"}) {
    EXPECT_FALSE(parse_slurm_allocation("a", tasks).ok()) << tasks;
  }
}

}  // namespace
}  // namespace plumb::run
