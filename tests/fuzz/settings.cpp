// The input as the value of every setting.

#include "base/setting_table.hpp"
#include "base/text.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "transports/tcp/ip_address.hpp"

namespace plumb::core {

void fuzz(ConstBytes input) {
  const std::string_view text = as_text(input);
  static const Configuration kDefaults = default_configuration();
  for (const Setting& setting : setting_table()) {
    Configuration configuration = kDefaults;
    const bool taken = setting.syntax.parse(text, configuration);
    const std::string shown = setting.syntax.show(configuration);
    if (!taken) {
      expect(shown == setting.syntax.show(kDefaults), "a refused value changes nothing");
      continue;
    }
    Configuration again = kDefaults;
    expect(setting.syntax.parse(shown, again) && setting.syntax.show(again) == shown,
           "a value that is shown can be typed");
  }

  expect(in_quotes(text).find('\n') == std::string::npos, "quoted text stays on one line");
  expect(!nearest_name(text, kTransportNames).empty(), "some name is nearest");
  if (const auto subnet = tcp::Subnet::parse(std::string(text))) {
    expect(subnet->contains(subnet->address), "a subnet contains its own address");
  }
}

}  // namespace plumb::core
