# The ciphers. The algorithms' names, both back ends' tables and the sources to compile all follow from this.
#
#   add_cipher(STRUCT HEADER [SWEEP])
#
# HEADER is in include/warpcipher/detail/ciphers. SWEEP is its own key search, in src/search/sweeps.
# AES comes first. Its entry is for the GPU, since each CPU path has an AES of its own.
add_cipher(Aes aes/tables.hpp aes/tables.hpp)
add_cipher(Lea lea.hpp lea.hpp)
add_cipher(Cham64 cham.hpp cham.hpp)
add_cipher(Cham128 cham.hpp cham.hpp)
add_cipher(Present present.hpp present.hpp)
add_cipher(Gift64 gift.hpp gift.hpp)
add_cipher(Gift128 gift.hpp gift.hpp)
add_cipher(Des des.hpp des.hpp)

# The modes.
#
#   add_mode(STRUCT HEADER)
#
# HEADER is in src/algorithms/modes. algorithms/mode.hpp says what it must have.
add_mode(Ecb ecb.hpp)
add_mode(Cbc cbc.hpp)
add_mode(Ctr ctr.hpp)
add_mode(Cfb cfb.hpp)
add_mode(Ofb ofb.hpp)
add_mode(Xts xts.hpp)
add_mode(Gcm gcm.hpp)
add_mode(Ccm ccm.hpp)
add_mode(Cmac cmac.hpp)
add_mode(Siv siv.hpp)
add_mode(Xaes xaes.hpp)
