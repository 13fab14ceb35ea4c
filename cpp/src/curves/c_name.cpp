#include "curves/c_name.hpp"

#include <algorithm>

#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

constexpr std::string_view kKeywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t "
    "char32_t char8_t class co_await co_return co_yield compl concept const const_cast "
    "consteval constexpr constinit continue decltype default delete do double dynamic_cast else "
    "enum explicit export extern false float for friend goto if inline int long main mutable "
    "namespace new noexcept not not_eq nullptr operator or or_eq private protected public "
    "register reinterpret_cast requires restrict return short signed sizeof static "
    "static_assert static_cast struct switch template this thread_local throw true try typedef "
    "typeid typename typeof typeof_unqual union unsigned using virtual void volatile wchar_t "
    "while xor xor_eq ";

// A compiler would put its own code in place of a function with one of these names.
constexpr std::string_view kLibraryNames =
    " HUGE_VAL INFINITY NAN NULL abort abs assert calloc errno exit fpclassify free index "
    "isfinite isinf isnan isnormal labs linux malloc memcmp memcpy memmove memset printf "
    "putchar puts scanf signbit sprintf std strcat strcmp strcpy strlen unix ";
constexpr std::string_view kMathNames =
    " acos acosh asin asinh atan atan2 atanh cbrt ceil conj copysign cos cosh erf erfc exp exp10 "
    "exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp gamma hypot ilogb j0 j1 jn ldexp "
    "lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter "
    "nexttoward pow remainder remquo rint round scalbln scalbn sin sinh sqrt tan tanh tgamma "
    "trunc y0 y1 yn ";

bool is_listed(std::string_view list, std::string_view name) {
  return list.find(text(' ', name, ' ')) != std::string_view::npos;
}

}  // namespace

void check_c_name(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_';
  };
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, is_allowed)) {
    throw InputError(
        text("the name must be a C identifier, of letters, digits and underscores "
             "and starting with a letter; got '",
             name, "'"));
  }
  const bool has_type_suffix = name.back() == 'f' || name.back() == 'l';
  if (is_listed(kKeywords, name) || is_listed(kLibraryNames, name) || is_listed(kMathNames, name) ||
      (has_type_suffix && is_listed(kMathNames, name.substr(0, name.size() - 1)))) {
    throw InputError(text("the name '", name, "' is reserved in C or C++"));
  }
}

}  // namespace leastwise::detail
