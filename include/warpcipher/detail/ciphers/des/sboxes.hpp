// Made by tools/circuit_search; do not edit. The command is
//
//   circuit_search replay
//       1:115:179030 2:95:357505 3:15:122844 4:33:1178459
//       5:57:537466 6:34:1122951 7:39:187210 8:105:1397322
//
// The S-boxes of DES in 199 three-input gates, the XORs into the other half included.
#pragma once

#include "warpcipher/detail/words/word.hpp"

namespace warpcipher {

// `mix` XORs the box's output into y0 to y3. Of those, and of the inputs, number 0 is the leftmost bit.
// Bit n of kTruth[i] is output i for the input n.
template <int kBox>
struct DesSbox;

// S1: 29 gates.
template <>
struct DesSbox<0> {
  static constexpr u64 kTruth[] = {
      0x869d497a86e67619,
      0xb0c7871b497826bd,
      0x27e9d492609f1f29,
      0x917be9066f81b478,
  };

  template <class Word>
  static WC_INLINE void mix(const Word (&x)[6], Word& y0, Word& y1, Word& y2, Word& y3) {
    const Word t0 = lut3<0x86>(x[3], x[5], x[4]);
    const Word t1 = lut3<0xe1>(x[0], x[3], x[5]);
    const Word t2 = lut3<0xf1>(t0, x[2], t1);
    const Word t3 = lut3<0xb4>(x[2], x[4], t0);
    const Word t4 = lut3<0xa1>(t3, x[0], t1);
    const Word t5 = lut3<0xe9>(x[2], t4, x[3]);
    const Word t6 = lut3<0x4f>(t5, x[4], t1);
    const Word t7 = lut3<0x1a>(x[5], x[4], t6);
    const Word t8 = lut3<0xa3>(x[2], x[5], x[0]);
    const Word t9 = lut3<0xa6>(t1, t8, t0);
    const Word t10 = lut3<0x21>(t9, t4, x[3]);
    const Word t11 = lut3<0xe1>(t7, x[1], t10);
    const Word t12 = lut3<0x30>(x[2], t7, t11);
    const Word t13 = lut3<0x8c>(t5, t0, t1);
    const Word t14 = lut3<0xe1>(t4, t12, x[4]);
    const Word t15 = lut3<0x1c>(x[1], t13, t14);
    const Word t16 = lut3<0xc7>(x[4], x[5], t1);
    const Word t17 = lut3<0xc6>(t12, t15, t16);
    const Word t18 = lut3<0x18>(t2, x[3], x[4]);
    const Word t19 = lut3<0x64>(t13, t14, x[1]);
    const Word t20 = lut3<0xc4>(t11, t19, t3);
    const Word t21 = lut3<0x6b>(t18, t16, t20);
    const Word t22 = lut3<0xb4>(t17, x[1], t21);
    const Word t23 = lut3<0xbc>(x[3], t8, x[4]);
    const Word t24 = lut3<0xb1>(t2, t22, t23);
    y0 = lut3<0x69>(y0, t24, x[1]);
    y1 = lut3<0x3c>(y1, t22, x[2]);
    y2 = lut3<0x69>(y2, x[2], t11);
    y3 = lut3<0x69>(y3, t15, t20);
  }
};

// S2: 25 gates.
template <>
struct DesSbox<1> {
  static constexpr u64 kTruth[] = {
      0xe196196e69c3a659,
      0x68f93c169346c3e9,
      0x746a8b7462949fc3,
      0xcd235ad2b865168f,
  };

  template <class Word>
  static WC_INLINE void mix(const Word (&x)[6], Word& y0, Word& y1, Word& y2, Word& y3) {
    const Word t0 = lut3<0x4e>(x[2], x[5], x[0]);
    const Word t1 = lut3<0x89>(x[5], x[4], t0);
    const Word t2 = lut3<0x6b>(x[0], x[5], t1);
    const Word t3 = lut3<0x2d>(x[3], x[2], x[5]);
    const Word t4 = lut3<0x25>(x[4], x[3], t3);
    const Word t5 = lut3<0xd2>(t2, t3, t4);
    const Word t6 = lut3<0x35>(x[0], x[3], t5);
    const Word t7 = lut3<0x96>(t6, x[2], t0);
    const Word t8 = lut3<0x07>(t7, x[4], x[5]);
    const Word t9 = lut3<0xc9>(t8, t3, x[1]);
    const Word t10 = lut3<0xc8>(t7, t0, t3);
    const Word t11 = lut3<0x4f>(x[1], t10, t4);
    const Word t12 = lut3<0x7c>(t11, t5, x[5]);
    const Word t13 = lut3<0x9d>(t9, t12, t1);
    const Word t14 = lut3<0x89>(x[5], t1, t13);
    const Word t15 = lut3<0xa9>(x[5], t14, x[2]);
    const Word t16 = lut3<0x9c>(x[1], t4, t15);
    const Word t17 = lut3<0xe9>(t1, x[2], t3);
    const Word t18 = lut3<0xd8>(t17, t5, x[0]);
    const Word t19 = lut3<0xbc>(x[1], x[0], t4);
    const Word t20 = lut3<0x85>(t14, x[0], t19);
    y0 = lut3<0x69>(y0, t1, t9);
    y1 = lut3<0x69>(y1, x[0], t16);
    y2 = lut3<0x69>(y2, t11, t18);
    y3 = lut3<0x69>(y3, t7, t20);
  }
};

// S3: 26 gates.
template <>
struct DesSbox<2> {
  static constexpr u64 kTruth[] = {
      0x96692d696b9c90d3,
      0xd96a863526f4794a,
      0x76b9960c39c2b749,
      0x4b8d9c63a965569a,
  };

  template <class Word>
  static WC_INLINE void mix(const Word (&x)[6], Word& y0, Word& y1, Word& y2, Word& y3) {
    const Word t0 = lut3<0x1c>(x[1], x[3], x[5]);
    const Word t1 = lut3<0xb6>(x[3], x[0], t0);
    const Word t2 = lut3<0xc1>(x[2], x[1], t1);
    const Word t3 = lut3<0xc1>(x[0], x[3], x[5]);
    const Word t4 = lut3<0x96>(x[4], x[5], t3);
    const Word t5 = lut3<0x9f>(x[5], x[1], t1);
    const Word t6 = lut3<0xb4>(x[4], t2, t3);
    const Word t7 = lut3<0xe7>(x[1], t5, t6);
    const Word t8 = lut3<0x8e>(t5, t0, t3);
    const Word t9 = lut3<0x90>(x[0], t6, t8);
    const Word t10 = lut3<0x46>(t0, t3, t5);
    const Word t11 = lut3<0xa2>(t10, x[2], t1);
    const Word t12 = lut3<0x97>(x[2], x[4], t8);
    const Word t13 = lut3<0xa3>(t3, t8, t12);
    const Word t14 = lut3<0x93>(t6, t11, t13);
    const Word t15 = lut3<0x6c>(t4, t3, t14);
    const Word t16 = lut3<0xa8>(t15, x[4], x[3]);
    const Word t17 = lut3<0x97>(t9, t16, t1);
    const Word t18 = lut3<0x91>(x[4], x[2], t17);
    const Word t19 = lut3<0xd2>(t4, t7, t18);
    const Word t20 = lut3<0xb6>(t10, x[2], t16);
    const Word t21 = lut3<0xb4>(t18, t5, t0);
    y0 = lut3<0x69>(y0, t2, t19);
    y1 = lut3<0x69>(y1, t12, t20);
    y2 = lut3<0x3c>(y2, t14, t12);
    y3 = lut3<0x69>(y3, x[5], t21);
  }
};

// S4: 17 gates.
template <>
struct DesSbox<3> {
  static constexpr u64 kTruth[] = {
      0x92c3e719ed90583e,
      0xcb69718c74ca0e97,
      0xacd1168f692cce71,
      0x09b77c1ac34998e7,
  };

  template <class Word>
  static WC_INLINE void mix(const Word (&x)[6], Word& y0, Word& y1, Word& y2, Word& y3) {
    const Word t0 = lut3<0x42>(x[2], x[3], x[4]);
    const Word t1 = lut3<0x14>(x[4], x[0], t0);
    const Word t2 = lut3<0x96>(x[2], x[0], t1);
    const Word t3 = lut3<0xf2>(t1, x[1], t2);
    const Word t4 = lut3<0xf4>(x[1], t1, t2);
    const Word t5 = lut3<0x2d>(x[0], t0, t4);
    const Word t6 = lut3<0x2b>(x[3], t5, x[1]);
    const Word t7 = lut3<0xb6>(x[1], t2, t0);
    const Word t8 = lut3<0xb4>(t7, x[3], t3);
    const Word t9 = lut3<0xc9>(x[5], t6, t8);
    const Word t10 = lut3<0x69>(x[5], t3, t8);
    const Word t11 = lut3<0x87>(x[3], x[5], t3);
    const Word t12 = lut3<0x96>(t11, t5, t9);
    y0 = lut3<0x69>(y0, t3, t9);
    y1 = lut3<0x69>(y1, t9, t10);
    y2 = lut3<0x3c>(y2, t12, x[3]);
    y3 = lut3<0x69>(y3, t10, t12);
  }
};

// S5: 28 gates.
template <>
struct DesSbox<4> {
  static constexpr u64 kTruth[] = {
      0x429dcd6a79e1348e,
      0x695b9ca191666b96,
      0xc70b39c692f05d2b,
      0xa4cd96d24b76b948,
  };

  template <class Word>
  static WC_INLINE void mix(const Word (&x)[6], Word& y0, Word& y1, Word& y2, Word& y3) {
    const Word t0 = lut3<0x97>(x[2], x[5], x[0]);
    const Word t1 = lut3<0x13>(x[2], x[4], t0);
    const Word t2 = lut3<0x2d>(x[5], x[0], t1);
    const Word t3 = lut3<0xca>(x[0], x[4], t0);
    const Word t4 = lut3<0x92>(t2, t0, t3);
    const Word t5 = lut3<0x3b>(x[3], x[1], t0);
    const Word t6 = lut3<0xd6>(x[4], t4, t5);
    const Word t7 = lut3<0xd8>(t2, x[2], x[5]);
    const Word t8 = lut3<0x96>(t6, x[0], t7);
    const Word t9 = lut3<0x2a>(t4, x[3], t5);
    const Word t10 = lut3<0x18>(x[2], x[0], t1);
    const Word t11 = lut3<0xd3>(x[3], t10, t3);
    const Word t12 = lut3<0xa4>(x[1], t1, t11);
    const Word t13 = lut3<0x3c>(x[3], t7, t10);
    const Word t14 = lut3<0x93>(t13, x[2], t2);
    const Word t15 = lut3<0xa5>(t14, t12, x[0]);
    const Word t16 = lut3<0x2f>(t11, t15, x[0]);
    const Word t17 = lut3<0x9d>(x[4], t15, t5);
    const Word t18 = lut3<0xcb>(t8, t16, t17);
    const Word t19 = lut3<0x93>(t12, t0, t18);
    const Word t20 = lut3<0xe1>(t19, t13, t10);
    const Word t21 = lut3<0xc7>(t9, x[1], t20);
    const Word t22 = lut3<0x96>(t16, t5, x[4]);
    const Word t23 = lut3<0xc1>(x[3], t17, t21);
    y0 = lut3<0x69>(y0, t8, t21);
    y1 = lut3<0x69>(y1, t22, x[5]);
    y2 = lut3<0x69>(y2, t3, t23);
    y3 = lut3<0x69>(y3, x[4], t20);
  }
};

// S6: 26 gates.
template <>
struct DesSbox<5> {
  static constexpr u64 kTruth[] = {
      0xb44ab695c9a4695b,
      0xc69938d615e69a69,
      0x52cbe13c6d9216da,
      0x95a36a597c3ca34c,
  };

  template <class Word>
  static WC_INLINE void mix(const Word (&x)[6], Word& y0, Word& y1, Word& y2, Word& y3) {
    const Word t0 = lut3<0x69>(x[0], x[5], x[3]);
    const Word t1 = lut3<0xda>(x[1], x[4], t0);
    const Word t2 = lut3<0x68>(x[3], x[0], t0);
    const Word t3 = lut3<0xc6>(x[3], t0, x[1]);
    const Word t4 = lut3<0x83>(x[4], t2, t3);
    const Word t5 = lut3<0x4b>(x[2], t1, x[1]);
    const Word t6 = lut3<0xe6>(t1, t4, t5);
    const Word t7 = lut3<0xa2>(x[1], x[4], t6);
    const Word t8 = lut3<0x97>(x[2], x[3], x[4]);
    const Word t9 = lut3<0x46>(t8, t4, x[0]);
    const Word t10 = lut3<0xac>(x[4], t9, x[0]);
    const Word t11 = lut3<0x97>(t8, t10, x[1]);
    const Word t12 = lut3<0x26>(x[0], t2, t9);
    const Word t13 = lut3<0x2d>(t2, t11, t12);
    const Word t14 = lut3<0x92>(t13, x[2], x[4]);
    const Word t15 = lut3<0xcd>(t9, t10, t14);
    const Word t16 = lut3<0xc5>(t11, x[4], t3);
    const Word t17 = lut3<0x9e>(x[3], t16, t5);
    const Word t18 = lut3<0xe3>(x[1], t2, t17);
    const Word t19 = lut3<0xd7>(t15, t17, t18);
    const Word t20 = lut3<0x97>(x[2], x[4], t19);
    const Word t21 = lut3<0x96>(x[2], t11, x[1]);
    y0 = lut3<0x69>(y0, t0, t7);
    y1 = lut3<0x69>(y1, t3, t20);
    y2 = lut3<0x69>(y2, t1, t14);
    y3 = lut3<0x69>(y3, t18, t21);
  }
};

// S7: 25 gates.
template <>
struct DesSbox<6> {
  static constexpr u64 kTruth[] = {
      0x92c761f82c96d966,
      0x869cd96699e643c3,
      0x6a95f41a9e4b81f4,
      0x348e9679497969a6,
  };

  template <class Word>
  static WC_INLINE void mix(const Word (&x)[6], Word& y0, Word& y1, Word& y2, Word& y3) {
    const Word t0 = lut3<0x1e>(x[3], x[1], x[5]);
    const Word t1 = lut3<0x56>(x[1], t0, x[5]);
    const Word t2 = lut3<0xa6>(x[4], x[3], t1);
    const Word t3 = lut3<0x4f>(x[2], t2, x[5]);
    const Word t4 = lut3<0x96>(t3, t1, t0);
    const Word t5 = lut3<0xad>(x[1], x[5], t2);
    const Word t6 = lut3<0xc3>(x[4], t4, t5);
    const Word t7 = lut3<0xc8>(x[4], t5, t0);
    const Word t8 = lut3<0x96>(x[2], t0, t5);
    const Word t9 = lut3<0x15>(t2, x[3], t4);
    const Word t10 = lut3<0x89>(t7, t8, t9);
    const Word t11 = lut3<0xf4>(t1, t5, t10);
    const Word t12 = lut3<0x86>(x[0], t6, t11);
    const Word t13 = lut3<0x38>(x[2], t12, x[1]);
    const Word t14 = lut3<0xd7>(t7, t13, x[0]);
    const Word t15 = lut3<0x94>(t6, t1, t0);
    const Word t16 = lut3<0xe3>(x[4], t11, t15);
    const Word t17 = lut3<0xb2>(t1, x[2], t10);
    const Word t18 = lut3<0xac>(x[0], t17, t4);
    const Word t19 = lut3<0x86>(x[0], t9, t15);
    const Word t20 = lut3<0xb8>(t12, t10, t13);
    y0 = lut3<0x69>(y0, t6, t14);
    y1 = lut3<0x69>(y1, t16, t18);
    y2 = lut3<0x69>(y2, t8, t19);
    y3 = lut3<0x69>(y3, t2, t20);
  }
};

// S8: 23 gates.
template <>
struct DesSbox<7> {
  static constexpr u64 kTruth[] = {
      0xc17abd2438c716b9,
      0x394e96b1596aa569,
      0xa71658a7c8f13f0c,
      0x9f6281cd619c7c2b,
  };

  template <class Word>
  static WC_INLINE void mix(const Word (&x)[6], Word& y0, Word& y1, Word& y2, Word& y3) {
    const Word t0 = lut3<0x36>(x[1], x[4], x[2]);
    const Word t1 = lut3<0x65>(x[0], x[4], x[3]);
    const Word t2 = lut3<0xe2>(x[1], t0, t1);
    const Word t3 = lut3<0xc3>(t0, x[2], t1);
    const Word t4 = lut3<0xdb>(x[0], t1, t3);
    const Word t5 = lut3<0xa3>(x[5], x[0], t4);
    const Word t6 = lut3<0x9f>(t0, t3, x[0]);
    const Word t7 = lut3<0x69>(t5, x[3], t6);
    const Word t8 = lut3<0x9e>(x[1], t1, t3);
    const Word t9 = lut3<0x72>(t8, x[2], x[3]);
    const Word t10 = lut3<0xa7>(t7, t4, t9);
    const Word t11 = lut3<0xc3>(x[1], t10, t6);
    const Word t12 = lut3<0x2d>(t0, t5, t11);
    const Word t13 = lut3<0xf6>(x[5], t12, t2);
    const Word t14 = lut3<0x96>(x[0], t13, t9);
    const Word t15 = lut3<0xb4>(x[2], t2, x[1]);
    const Word t16 = lut3<0x35>(x[1], t15, t9);
    const Word t17 = lut3<0x96>(x[5], t10, t12);
    const Word t18 = lut3<0x58>(t12, t4, x[5]);
    y0 = lut3<0x69>(y0, t2, t14);
    y1 = lut3<0x69>(y1, t16, t17);
    y2 = lut3<0x69>(y2, t11, t15);
    y3 = lut3<0x69>(y3, t14, t18);
  }
};

}  // namespace warpcipher
