#!/usr/bin/env bash
# Usage: private_symbols.sh rename NM OBJCOPY ARCHIVE
#        private_symbols.sh hide NM VERSION_SCRIPT OBJECT...
# A dependency's inline functions and templates are compiled into Weir as weak symbols, of which a linker keeps one for
# each name. A program with another release of those headers, or other options for them, would get a mix of the two.
# So `rename` gives Weir's copies other names in a static library, such as weir_asio::io_context, and `hide` writes
# the version script that keeps them inside a shared one.
set -euo pipefail
export LC_ALL=C

namespaces=(absl asio fmt nlohmann re2 rocksdb simdjson snappy utf8 valijson)

# renamings TYPES FILE...
# Prints "OLD NEW" for each symbol of those nm types that names a dependency, be it only in a template argument.
renamings() {
  # Asio also has global names that start with asio_. Some have C linkage, and the others must keep their length.
  local rules='s/^asio_/weir_&/; s/((_Z|N[VKRO]*)[0-9]+)asio_/\1weir_/g;' name private
  for name in "${namespaces[@]}"; do
    private=weir_$name
    # A mangled name is N, a member function's qualifiers, and then each part after its length.
    rules+="s/(N[VKRO]*)${#name}$name/\\1${#private}$private/g;"
  done
  "$nm" --portability --defined-only "${@:2}" | awk -v types="^$1\$" '$2 ~ types { print $1 }' | sort --unique |
    sed -E "h; $rules H; x; s/\\n/ /" | awk '$1 != $2'
}

nm=$2
case $1 in
  rename)
    # Strong symbols are Weir's own, and other libraries call them. Local ones count, since some name a COMDAT group.
    renamings '[^BDRT]' "$4" >"$4.renamings"
    "$3" --redefine-syms="$4.renamings" "$4"
    ;;
  hide)
    # The pattern is there because the list must not be empty.
    {
      echo '{ local: asio_*;'
      renamings '[VWu]' "${@:4}" | awk '{ print $1 ";" }'
      echo '};'
    } >"$3"
    ;;
esac
