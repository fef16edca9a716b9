# Reads src/algorithms/tables.cmake, and writes from it the headers and units that C++ needs.

set(generated ${PROJECT_BINARY_DIR}/generated)

macro(add_cipher name header)
  list(APPEND families ${name})
  set(header_of_${name} warpcipher/detail/ciphers/${header})
  set(sweep_of_${name} ${ARGN} plain.hpp)
  string(APPEND cipher_includes "#include \"${header_of_${name}}\"\n")
endmacro()

macro(add_mode name header)
  list(APPEND modes ${name})
  string(APPEND mode_includes "#include \"algorithms/modes/${header}\"\n")
endmacro()

include(src/algorithms/tables.cmake)

list(JOIN modes ", modes::" mode_list)
configure_file(src/algorithms/modes.hpp.in ${generated}/algorithms/modes.hpp @ONLY)
list(JOIN families ", struct " family_list)
configure_file(src/algorithms/families.hpp.in ${generated}/algorithms/families.hpp @ONLY)
file(CONFIGURE OUTPUT ${generated}/algorithms/cipher_headers.hpp CONTENT "#pragma once\n${cipher_includes}")

# Sets `units` to one file for each of `sources` and each family that follows, which compiles that source for
# that family.
function(make_family_units sources extension)
  set(units "")
  foreach(source IN LISTS sources)
    string(REGEX REPLACE "[/.]" "_" stem ${source})
    foreach(family IN LISTS ARGN)
      list(GET sweep_of_${family} 0 sweep)
      set(unit ${PROJECT_BINARY_DIR}/units/${stem}_${family}.${extension})
      file(CONFIGURE OUTPUT ${unit} CONTENT "#define WC_FAMILY ${family}
#define WC_FAMILY_HEADER \"${header_of_${family}}\"
#define WC_SWEEP_HEADER \"search/sweeps/${sweep}\"
#include \"${source}\"  // NOLINT(bugprone-suspicious-include)
")
      list(APPEND units ${unit})
    endforeach()
  endforeach()
  set(units ${units} PARENT_SCOPE)
endfunction()
