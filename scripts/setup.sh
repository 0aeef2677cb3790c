# Shared by scripts/test and scripts/demo, which source it from the repository's root.

has() { PATH="$PATH:/usr/sbin" command -v "$1" >/dev/null 2>&1; }

debian_install() {
  [ $# -gt 0 ] || return 0
  if ! has apt-get; then
    echo "Not installed, and there is no apt-get to do it: $*" >&2
    return 0
  fi
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

make_venv() {
  [ -x "$1/bin/pip" ] && return 0
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "fp needs Python 3.11 or later")'
  python3 -c 'import ensurepip' 2>/dev/null || debian_install python3-venv
  python3 -m venv "$1"
}
