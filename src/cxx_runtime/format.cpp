// What the shared library of fmt 9 would give. Other versions are used as headers only: see
// Dependencies.cmake.

#ifndef FMT_HEADER_ONLY

#include <fmt/format-inl.h>

// The instances that format.h declares extern.
namespace fmt::detail {
template thousands_sep_result<char> thousands_sep_impl<char>(locale_ref);
template char decimal_point_impl<char>(locale_ref);
}  // namespace fmt::detail

#endif
