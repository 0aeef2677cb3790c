# The first code to run on a host: enter the workdir, run `init`, find a Python and become the collector.
# POSIX sh. fp sets the FP_STAGE_ variables ahead of it, and standard input holds the collector.

fp_say() { printf '\n%s %s 0 0\n' "$FP_STAGE_NONCE" "$1"; }
fp_say shell

case $FP_STAGE_WORKDIR in
  "" | /*) ;;
  "~" | "~/"*) FP_STAGE_WORKDIR=$HOME${FP_STAGE_WORKDIR#?} ;;
  *) FP_STAGE_WORKDIR=$PWD/$FP_STAGE_WORKDIR ;;
esac
case $FP_STAGE_PYTHON in "~/"*) FP_STAGE_PYTHON=$HOME${FP_STAGE_PYTHON#?} ;; esac

# The collector looks for a workdir that is not named. It also reports a missing one, since a replay can do without.
if cd "${FP_STAGE_WORKDIR:-.}" 2>/dev/null || [ "$FP_STAGE_INIT_ANYWHERE" ]; then
  if [ "$FP_STAGE_INIT" ]; then
    fp_say init
    eval "$FP_STAGE_INIT" </dev/null >&2 || exit
    set +eu
    fp_say shell
  fi
fi

# First choice is the system's build of the controller's Python: it can use the bytecode that was sent, and
# distributions optimise their builds. Debian's minimal package has no json.
FP_STAGE_BEST=
case :$PATH: in *:/usr/bin:*)
  for FP_STAGE_FOUND in /usr/lib/$FP_STAGE_VERSION/json /usr/lib64/$FP_STAGE_VERSION/json; do
    [ -d "$FP_STAGE_FOUND" ] && FP_STAGE_BEST=/usr/bin/$FP_STAGE_VERSION
  done
esac

for FP_STAGE_NAME in $FP_STAGE_BEST python3 python "$FP_STAGE_PYTHON" .venv/bin/python venv/bin/python \
  python3.15 python3.14 python3.13 python3.12 python3.11 python3.10 python3.9 python3.8 python3.7 python3.6 \
  /usr/libexec/platform-python /usr/local/bin/python3 /opt/homebrew/bin/python3 /opt/conda/bin/python3 \
  "$HOME"/.local/bin/python3 "$HOME"/.pyenv/shims/python3 "$HOME"/*conda3/bin/python3 "$HOME"/*forge*/bin/python3; do
  FP_STAGE_FOUND=$(command -v "$FP_STAGE_NAME") || continue
  if [ "$FP_STAGE_FOUND" != "$FP_STAGE_BEST" ]; then
    # A shim or a wrapper would change the environment, so it is asked for the real program.
    FP_STAGE_FOUND=$("$FP_STAGE_FOUND" -I -S -B -c 'import sys; print(sys.executable)' </dev/null 2>/dev/null) || continue
  fi
  "$FP_STAGE_FOUND" -I -S -B -c "$FP_STAGE_BOOTSTRAP" \
    "$FP_STAGE_NONCE" "$FP_STAGE_PATIENCE" "$FP_STAGE_WORKDIR" "${LC_CTYPE+=}${LC_CTYPE-}" && exit
  # A status below 128 is from a Python that is too old or broken, and has not read the collector.
  case $? in
    128) exit ;;
    129 | 1[3-9]? | 2??) fp_say killed && exit ;;
  esac
done
fp_say no-python
exit
