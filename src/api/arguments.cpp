#include "api/arguments.hpp"

#include <string>

#include "base/text.hpp"

namespace plumb::core::api {
namespace {

Result<InfoEntries> split_info(std::string_view info) {
  InfoEntries entries;
  for (const std::string_view item : list_items(info, ";\r\n")) {
    const std::string_view entry = trimmed(item);
    if (entry.empty()) continue;
    // A second '=' is a forgotten ';'. It would hide a key inside another's value.
    const std::size_t equals = entry.find('=');
    if (equals == 0 || equals == std::string_view::npos || equals != entry.rfind('=')) {
      return fail(Code::setting, R"(cannot read {} in the info; write "key=value; key=value")",
                  in_quotes(entry));
    }
    entries.emplace_back(trimmed(entry.substr(0, equals)), trimmed(entry.substr(equals + 1)));
  }
  return entries;
}

}  // namespace

Result<Element> checked_element(plumb_type type) {
  if (is_known(type)) return to_core(type);
  return fail(Code::type, "the type is not a plumb_type, such as PLUMB_DOUBLE");
}

Result<Op> checked_op(plumb_op op) {
  if (is_known(op)) return to_core(op);
  return fail(Code::op, "the operation is not a plumb_op, such as PLUMB_SUM");
}

Status check_pointer(const void* pointer, std::string_view name) {
  if (pointer == nullptr) return fail(Code::argument, "`{}` is NULL", name);
  return {};
}

Status check_size(std::int64_t size, std::string_view name) {
  if (size < 0) return fail(Code::count, "`{}` is negative: {}", name, size);
  return {};
}

Status check_array(const void* data, std::int64_t count, std::uint64_t item_bytes,
                   std::string_view name) {
  // No processor that plumb runs on gives a process more address space.
  constexpr std::int64_t kAddressSpace = std::int64_t{1} << 57;
  std::int64_t bytes = 0;
  if (count < 0 || __builtin_mul_overflow(count, item_bytes, &bytes) || bytes >= kAddressSpace) {
    return fail(Code::count, "`{}` cannot have a size of {}", name, count);
  }
  return bytes == 0 ? Status() : check_pointer(data, name);
}

Status check_rank(int rank, int size) {
  if (rank >= 0 && rank < size) return {};
  return fail(Code::rank, "there is no rank {} in a team of {}", rank, size);
}

Result<InfoEntries> parse_info(const char* info, std::int64_t alignment) {
  PLUMB_LET(entries, split_info(info != nullptr ? info : ""));
  if (alignment == 0) return std::move(entries);

  const auto wanted = Alignment::from(static_cast<std::uint64_t>(alignment));
  if (!wanted || *wanted > kMaxAlignment) {
    return fail(Code::argument, "`alignment` is {}; give 0 or a power of two up to 1 GiB",
                alignment);
  }
  PLUMB_LET(hints, parse_hints(entries));
  if (*wanted > hints.alignment) {
    entries.emplace_back("mpi_minimum_memory_alignment", std::to_string(alignment));
  }
  return std::move(entries);
}

Status write_text(std::string_view value, char* text, std::int64_t capacity) {
  PLUMB_TRY(check_pointer(text, "text"));
  if (capacity <= std::ssize(value)) {
    return fail(Code::count, R"(`capacity` is {}, but "{}" needs {})", capacity, value,
                value.size() + 1);
  }
  text[value.copy(text, value.size())] = '\0';
  return {};
}

}  // namespace plumb::core::api
