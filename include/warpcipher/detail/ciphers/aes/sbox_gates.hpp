// Made by tools/circuit_search; do not edit. The command is
//
//   circuit_search aes replay
//       1:9:74673 2:4:141089
//
// The S-box of AES and its inverse, in three-input gates.
#pragma once

#include "warpcipher/detail/words/word.hpp"

namespace warpcipher {

// x[j] holds bit j of as many bytes as a word has bits.
template <bool kInverse>
struct AesSbox;

// 67 gates.
template <>
struct AesSbox<false> {
  template <class Word>
  static WC_INLINE void substitute(Word* x) {
    const Word t0 = lut3<0x69>(x[3], x[6], x[1]);
    const Word t1 = lut3<0x69>(x[7], x[5], t0);
    const Word t2 = lut3<0x18>(x[4], t1, t1);
    const Word t3 = lut3<0x96>(x[6], x[5], t2);
    const Word t4 = lut3<0x81>(x[4], t0, t0);
    const Word t5 = lut3<0x96>(t1, t4, x[2]);
    const Word t6 = lut3<0x96>(t5, t2, x[0]);
    const Word t7 = lut3<0x96>(x[1], x[7], t6);
    const Word t8 = lut3<0x18>(t5, t3, t3);
    const Word t9 = lut3<0x24>(x[1], t6, t8);
    const Word t10 = lut3<0x81>(x[2], x[5], t0);
    const Word t11 = lut3<0x16>(t9, x[3], t10);
    const Word t12 = lut3<0xa6>(t7, t8, t11);
    const Word t13 = lut3<0xc9>(t4, t12, t5);
    const Word t14 = lut3<0x18>(t7, t4, t4);
    const Word t15 = lut3<0x36>(x[7], t9, t6);
    const Word t16 = lut3<0x18>(x[4], x[5], x[5]);
    const Word t17 = lut3<0x78>(x[7], x[0], t1);
    const Word t18 = lut3<0x36>(t3, t2, t14);
    const Word t19 = lut3<0x96>(t17, t18, t10);
    const Word t20 = lut3<0x59>(t16, t2, t19);
    const Word t21 = lut3<0x81>(t20, x[3], x[3]);
    const Word t22 = lut3<0x2d>(t15, x[0], t14);
    const Word t23 = lut3<0x18>(t1, t14, t14);
    const Word t24 = lut3<0x87>(t22, t23, t3);
    const Word t25 = lut3<0x81>(t13, x[2], x[2]);
    const Word t26 = lut3<0x96>(t19, t15, t12);
    const Word t27 = lut3<0x72>(t21, t25, t26);
    const Word t28 = lut3<0x2e>(t27, t24, t26);
    const Word t29 = lut3<0x31>(t21, t24, t28);
    const Word t30 = lut3<0x2d>(t29, t27, t26);
    const Word t31 = lut3<0x7c>(t24, t21, t26);
    const Word t32 = lut3<0x29>(t25, t30, t27);
    const Word t33 = lut3<0x81>(t32, t21, t21);
    const Word t34 = lut3<0x18>(t28, t33, t33);
    const Word t35 = lut3<0xd2>(t31, t34, t25);
    const Word t36 = lut3<0x18>(t33, t35, t35);
    const Word t37 = lut3<0x28>(x[1], t6, t35);
    const Word t38 = lut3<0x6a>(t7, t36, t37);
    const Word t39 = lut3<0x18>(t28, t30, t30);
    const Word t40 = lut3<0x87>(t38, t23, t39);
    const Word t41 = lut3<0x6a>(t14, t30, t40);
    const Word t42 = lut3<0x18>(t30, t36, t36);
    const Word t43 = lut3<0x18>(t42, t34, t34);
    const Word t44 = lut3<0x82>(t0, x[2], t43);
    const Word t45 = lut3<0x95>(t2, t42, t44);
    const Word t46 = lut3<0x28>(t8, t6, t35);
    const Word t47 = lut3<0x69>(t41, t45, t46);
    const Word t48 = lut3<0x87>(t47, t6, t33);
    const Word t49 = lut3<0x87>(t48, t30, t3);
    const Word t50 = lut3<0x6c>(x[0], t49, t28);
    const Word t51 = lut3<0x87>(t40, t28, t1);
    const Word t52 = lut3<0x95>(t42, t16, t51);
    const Word t53 = lut3<0x87>(t52, t4, t34);
    const Word t54 = lut3<0x69>(t50, t38, t51);
    const Word t55 = lut3<0x93>(t43, t54, t16);
    const Word t56 = lut3<0x87>(t55, t4, t42);
    const Word t57 = lut3<0x93>(t28, t56, t3);
    const Word t58 = lut3<0x93>(t39, t57, x[0]);
    const Word t59 = lut3<0x81>(t58, t45, t45);
    const Word t60 = lut3<0x95>(x[7], t33, t37);
    const Word t61 = lut3<0x18>(t60, t54, t54);
    const Word t62 = lut3<0x95>(t8, t36, t46);
    const Word t63 = lut3<0x18>(t58, t62, t62);
    const Word t64 = lut3<0x95>(t5, t34, t62);
    const Word t65 = lut3<0x96>(t48, t64, t56);
    const Word t66 = lut3<0x69>(t44, t50, t65);
    x[0] = t50;
    x[1] = t41;
    x[2] = t53;
    x[3] = t59;
    x[4] = t56;
    x[5] = t61;
    x[6] = t63;
    x[7] = t66;
  }
};

// 67 gates.
template <>
struct AesSbox<true> {
  template <class Word>
  static WC_INLINE void substitute(Word* x) {
    const Word t0 = lut3<0x96>(x[7], x[0], x[3]);
    const Word t1 = lut3<0x18>(t0, x[5], x[5]);
    const Word t2 = lut3<0x18>(x[4], x[5], x[5]);
    const Word t3 = lut3<0x96>(x[0], x[1], x[5]);
    const Word t4 = lut3<0x96>(t2, x[2], t3);
    const Word t5 = lut3<0x18>(x[1], t4, t4);
    const Word t6 = lut3<0x96>(x[7], t5, x[5]);
    const Word t7 = lut3<0x81>(t3, x[6], x[6]);
    const Word t8 = lut3<0x81>(t7, t6, t6);
    const Word t9 = lut3<0x14>(t3, x[1], t7);
    const Word t10 = lut3<0x18>(x[5], t8, t8);
    const Word t11 = lut3<0x8b>(x[2], t0, t5);
    const Word t12 = lut3<0x08>(x[5], t4, t4);
    const Word t13 = lut3<0x96>(x[6], t11, t12);
    const Word t14 = lut3<0x69>(t10, t13, t9);
    const Word t15 = lut3<0x87>(t14, t3, t6);
    const Word t16 = lut3<0x18>(t6, t1, t1);
    const Word t17 = lut3<0x63>(x[1], t9, t8);
    const Word t18 = lut3<0xa6>(t5, t16, t17);
    const Word t19 = lut3<0x36>(t2, t18, t16);
    const Word t20 = lut3<0xc6>(t5, t19, t10);
    const Word t21 = lut3<0x9a>(t10, t2, t13);
    const Word t22 = lut3<0x96>(t21, x[0], t18);
    const Word t23 = lut3<0x49>(t20, t15, t22);
    const Word t24 = lut3<0x18>(x[2], x[1], x[1]);
    const Word t25 = lut3<0xc6>(t1, t12, t24);
    const Word t26 = lut3<0x96>(t25, t22, t17);
    const Word t27 = lut3<0x96>(t26, t23, t8);
    const Word t28 = lut3<0x4e>(t27, t22, t23);
    const Word t29 = lut3<0x1a>(t15, t20, t28);
    const Word t30 = lut3<0xab>(t27, t20, t23);
    const Word t31 = lut3<0x18>(t29, t30, t30);
    const Word t32 = lut3<0xe6>(t27, t31, t22);
    const Word t33 = lut3<0x91>(t20, t32, t27);
    const Word t34 = lut3<0x28>(t7, t0, t33);
    const Word t35 = lut3<0x93>(t29, t28, t32);
    const Word t36 = lut3<0x6c>(t16, t34, t35);
    const Word t37 = lut3<0x18>(t35, t33, t33);
    const Word t38 = lut3<0x82>(x[4], x[0], t29);
    const Word t39 = lut3<0x59>(t24, t30, t38);
    const Word t40 = lut3<0x89>(t37, t2, t2);
    const Word t41 = lut3<0xa6>(t5, t35, t40);
    const Word t42 = lut3<0x18>(t29, t33, t33);
    const Word t43 = lut3<0x96>(t35, t30, t42);
    const Word t44 = lut3<0x06>(t3, t43, t42);
    const Word t45 = lut3<0x63>(t43, t44, x[1]);
    const Word t46 = lut3<0x6c>(t1, t45, t30);
    const Word t47 = lut3<0x96>(t36, t41, t46);
    const Word t48 = lut3<0xa6>(t0, t29, t47);
    const Word t49 = lut3<0x60>(t6, t42, t43);
    const Word t50 = lut3<0x59>(t10, t37, t34);
    const Word t51 = lut3<0x96>(t49, t50, t48);
    const Word t52 = lut3<0x87>(t38, t31, t4);
    const Word t53 = lut3<0x96>(t51, t52, t44);
    const Word t54 = lut3<0xb7>(x[1], t42, x[6]);
    const Word t55 = lut3<0x81>(t54, t53, t53);
    const Word t56 = lut3<0x93>(t8, t36, t43);
    const Word t57 = lut3<0x81>(t49, t56, t56);
    const Word t58 = lut3<0xa6>(x[5], t31, t47);
    const Word t59 = lut3<0x81>(t50, t58, t58);
    const Word t60 = lut3<0x2d>(t52, t2, t33);
    const Word t61 = lut3<0xd2>(t60, t5, t37);
    const Word t62 = lut3<0x96>(t39, t50, t61);
    const Word t63 = lut3<0x96>(t62, t56, t41);
    const Word t64 = lut3<0x69>(t51, t59, t63);
    const Word t65 = lut3<0xc6>(t7, t63, t42);
    const Word t66 = lut3<0x96>(t39, t45, t65);
    x[0] = t48;
    x[1] = t55;
    x[2] = t57;
    x[3] = t64;
    x[4] = t65;
    x[5] = t66;
    x[6] = t59;
    x[7] = t61;
  }
};

}  // namespace warpcipher
