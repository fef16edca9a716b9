// NVRTC has no standard library. These are the few of its names that this folder uses.
//
// They lie in warpcipher::std, where our code finds them first, so they clash with no other stand-in, such as
// CuPy's or Jitify's. libcu++ has them too, but NVRTC would need the path of a CUDA toolkit to find it.
#pragma once

namespace warpcipher::std {

using size_t = decltype(sizeof 0);
using int8_t = signed char;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long long;

enum class byte : unsigned char {};
enum class endian { little, native = little };

using ::memcpy;
using ::memset;

template <class T>
constexpr T* launder(T* pointer) {
  return __builtin_launder(pointer);
}

constexpr uint64_t rotl(uint64_t x, int bits) { return x << (bits & 63) | x >> (-bits & 63); }

template <class T>
inline constexpr bool is_trivially_copyable_v = __is_trivially_copyable(T);

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class A>
inline constexpr bool is_same_v<A, A> = true;

template <class A, class B>
concept same_as = is_same_v<A, B>;

template <class From, class To>
concept convertible_to = requires(From from) { static_cast<To>(from); };

template <bool kFirst, class First, class Second>
struct conditional {
  using type = First;
};
template <class First, class Second>
struct conditional<false, First, Second> {
  using type = Second;
};
template <bool kFirst, class First, class Second>
using conditional_t = typename conditional<kFirst, First, Second>::type;

template <class T, T kValue>
struct integral_constant {
  static constexpr T value = kValue;
};

template <class T, T... kValues>
struct integer_sequence {};

template <class T, int kLeft, T... kValues>
struct count_down : count_down<T, kLeft - 1, kLeft - 1, kValues...> {};
template <class T, T... kValues>
struct count_down<T, 0, kValues...> {
  using type = integer_sequence<T, kValues...>;
};
template <class T, int kCount>
using make_integer_sequence = typename count_down<T, kCount>::type;

}  // namespace warpcipher::std
