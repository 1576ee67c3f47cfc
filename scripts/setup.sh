# shellcheck shell=bash
# The set-up that the scripts share. Sourcing it moves to the project's root. With nothing missing, it needs neither
# root nor a network. It never installs CUDA, cuDNN or a driver.
#
#   CUDAARCHS          GPU architectures to build for, such as "80;90". The default is the local GPU's.
#   OPDIFF_CMAKE_ARGS  More options for CMake, separated by spaces.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
venv=${XDG_CACHE_HOME:-$HOME/.cache}/opdiff/venv
unset PYTHONDONTWRITEBYTECODE # Many containers set it. Every process would compile $venv's modules again.

say() { echo "opdiff: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Takes alternatives, as "a|b".
is_installed() {
  local names
  IFS='|' read -ra names <<<"$1"
  [[ $(dpkg-query --show --showformat='<${db:Status-Status}>' "${names[@]}" 2>/dev/null) == *'<installed>'* ]]
}

# The first of the alternatives that apt offers, or else the last, which apt will then name in its error.
offered() {
  local names name
  IFS='|' read -ra names <<<"$1"
  for name in "${names[@]}"; do
    [[ $(LC_ALL=C apt-cache policy "$name") =~ Candidate:\ [0-9] ]] && break
  done
  echo "$name"
}

# install_packages LIST...: installs what is missing from each requirements/apt-LIST.txt.
install_packages() {
  if ! have apt-get; then
    say "this is not Debian or Ubuntu, so install what scripts/requirements lists yourself"
    return
  fi
  local list package command missing=() chosen=() as_root=()
  for list; do
    while read -r package command; do
      [[ -n $command ]] && have "$command" || is_installed "$package" || missing+=("$package")
    done < <(grep -E '^[a-z0-9]' "scripts/requirements/apt-$list.txt")
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    have sudo || fail "there is no sudo here, so ask for these packages to be installed: ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || say "apt-get update failed; trying the package lists that are here"
  for package in "${missing[@]}"; do chosen+=("$(offered "$package")"); done
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${chosen[@]}"
}

# install_python LIST: installs what is missing from requirements/pip-LIST.txt into $venv.
install_python() {
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  # The tests import few of the packages' modules, and Python compiles those when they do.
  local install=("$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile
    -r "scripts/requirements/pip-$1.txt")
  if ! "${install[@]}" --no-index 2>/dev/null; then
    say "installing Python packages into $venv"
    "${install[@]}"
  fi
}

# The local GPUs' architectures, as "80;90", or nothing. CMake replaces any that the toolkit does not support.
gpu_architectures() {
  nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
    sed -nE 's/^([0-9]+)\.([0-9])$/\1\2/p' | sort -u | paste -sd ';' || true
}

# configure [CMAKE_OPTION]...
configure() {
  local options=() extra architectures=${CUDAARCHS:-$(gpu_architectures)}
  if [[ ! -f build/CMakeCache.txt ]]; then
    # Only the scripts that need the tests pay for them, and from then on the build keeps them.
    options+=(-G Ninja -DOPDIFF_BUILD_TESTS=OFF --no-warn-unused-cli)
    if have ccache; then options+=(-DCMAKE_{C,CXX,CUDA}_COMPILER_LAUNCHER=ccache); fi
  fi
  if [[ -n $architectures ]]; then options+=("-DCMAKE_CUDA_ARCHITECTURES=$architectures"); fi
  read -ra extra <<<"${OPDIFF_CMAKE_ARGS:-}"
  cmake -S . -B build "${options[@]}" "$@" "${extra[@]}"
}

# build [CMAKE_OPTION]...
# shellcheck disable=SC2120
build() {
  configure "$@"
  cmake --build build
}

# run_suites PROGRAM ARGUMENT...: becomes `PROGRAM run`, with a report in opdiff-report unless the arguments name another.
run_suites() {
  local argument report=(--report opdiff-report)
  for argument; do
    if [[ $argument == --report || $argument == --report=* ]]; then report=(); fi
  done
  exec "$1" run "${@:2}" "${report[@]}"
}
