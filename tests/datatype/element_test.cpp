#include "datatype/element.hpp"

#include <gtest/gtest.h>

#include <string>

#include "datatype/element_types.hpp"
#include "datatype/layout.hpp"

namespace plumb::core {
namespace {

static_assert(element_of<long long>() == Element::int64);
static_assert(element_of<unsigned short>() == Element::uint16);
static_assert(element_of<bool>() == Element::boolean);
static_assert(element_of<std::complex<double>>() == Element::complex64);
static_assert(element_of<Located<short>>() == Element::short_int);

std::string reductions_of(Element element) {
  std::string names;
  for (auto index = static_cast<std::size_t>(Op::sum); index < kOpCount; ++index) {
    const auto op = static_cast<Op>(index);
    if (supports(element, op)) names += (names.empty() ? "" : " ") + std::string(name_of(op));
  }
  return names;
}

TEST(Element, HasTheOperationsOfTheStandard) {
  for (const Element integer : {Element::int8, Element::uint64, Element::int128}) {
    EXPECT_EQ(reductions_of(integer), "sum prod min max land lor lxor band bor bxor");
    EXPECT_TRUE(info_of(integer).comparable);
  }
  for (const Element real : {Element::float32, Element::long_double, Element::float128}) {
    EXPECT_EQ(reductions_of(real), "sum prod min max");
    EXPECT_FALSE(info_of(real).comparable);
  }
  EXPECT_EQ(reductions_of(Element::complex_long_double), "sum prod");
  EXPECT_EQ(reductions_of(Element::boolean), "land lor lxor");
  EXPECT_EQ(reductions_of(Element::byte), "band bor bxor");
  EXPECT_EQ(reductions_of(Element::double_double), "minloc maxloc");
  for (std::size_t index = 0; index < kElementCount; ++index) {
    EXPECT_TRUE(supports(static_cast<Element>(index), Op::replace));
    EXPECT_TRUE(supports(static_cast<Element>(index), Op::no_op));
  }
}

TEST(Element, IsAlignedAsTheAbiSaysAndNotToItsSize) {
  EXPECT_EQ(info_of(Element::complex64).size, 16);
  EXPECT_EQ(info_of(Element::complex64).alignment.bytes(), 8U);
  EXPECT_EQ(info_of(Element::complex_long_double).alignment.bytes(), alignof(long double));
}

TEST(Element, DigitsTellFormatsApart) {
  EXPECT_EQ(info_of(Element::int64).digits, 0);
  EXPECT_EQ(info_of(Element::short_int).digits, 0);
  EXPECT_EQ(info_of(Element::complex32).digits, 24);
  EXPECT_EQ(info_of(Element::double_int).digits, 53);
  EXPECT_EQ(info_of(Element::long_double).digits, LDBL_MANT_DIG);
  EXPECT_EQ(info_of(Element::complex128).digits, 113);
}

TEST(Element, APaddedPairIsItsFieldsOrAWholeStruct) {
  const Layout& gap_inside = Layout::of(Element::short_int);
  EXPECT_EQ(gap_inside.size(), 6U);
  EXPECT_EQ(gap_inside.extent(), 8);
  EXPECT_FALSE(gap_inside.footprint().contiguous);
  EXPECT_EQ(gap_inside.elementwise().size(), 8U);

  const Layout& gap_after = Layout::of(Element::double_int);
  EXPECT_EQ(gap_after.size(), 12U);
  EXPECT_EQ(gap_after.elementwise().size(), 16U);
  EXPECT_EQ(info_of(Element::double_int).data_end, 12);

  EXPECT_EQ(&Layout::of(Element::int_int).elementwise(), &Layout::of(Element::int_int));
}

}  // namespace
}  // namespace plumb::core
