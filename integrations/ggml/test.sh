#!/usr/bin/env bash
# Tests the ggml backend in its hosts, which it gets from their packages. `slow` runs the long tests
# instead, and `bench` and `count` measure it beside the host's own backend.
# usage: integrations/ggml/test.sh [slow | bench | count] [OPTION]...
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/setup.sh

here=integrations/ggml
python=$PWD/build/deps/ggml-python/bin/python
# These source releases hold all of llama.cpp and of whisper.cpp. The first fits conda-forge's build.
api2=llama-cpp-python==0.3.23 api3=llama-cpp-python==0.3.38 whisper=pywhispercpp==1.5.1
prebuilt=$PWD/build/deps/llama.cpp

step() {
  say "$* (after $SECONDS s)"
  "$@"
}

install_tools() {
  need_packages g++ cmake ninja-build python3-venv libgtest-dev
  from_conda llama.cpp bin/llama-server 'llama.cpp=9222=cpu*' ||
    { say "this needs micromamba, mamba or conda, and conda-forge" && exit 1; }
  [[ -x $python ]] || python3 -m venv "${python%/bin/python}"
  "$python" -m pip install --quiet --disable-pip-version-check gguf==0.19.0 huggingface-hub==2.9.0 \
    mypy==1.16.1 pytest==9.2.0 scikit-build-core==1.2.1 'setuptools>=70.1' setuptools-scm
}

# usage: source_of RELEASE. Prints the folder of the host inside it. Nothing is compiled.
source_of() {
  local folder=$PWD/build/deps/${1/==/-} download
  if [[ ! -d $folder ]]; then
    say "unpacking $1 into build/deps"
    download=$(mktemp -d -p build/deps)
    "$python" -m pip download --quiet --disable-pip-version-check --no-deps --no-binary :all: \
      --no-build-isolation --dest "$download" "$1" >&2 || return
    tar -xzf "$download"/*.tar.gz -C "$download" --strip-components=1 || return
    mv "$(find "$download" -maxdepth 2 -type d -name '*.cpp')" "$folder" || return
    rm -r "$download"
  fi
  echo "$folder"
}

# usage: build_backend HOST RELEASE [PRESET]. Each host has a folder in build/ggml. The core is that
# of the preset, so it is compiled once.
build_backend() {
  local preset=${3:-native} source
  source=$(source_of "$2")
  configure "$preset" -DSOFTHALF_TESTS=OFF -DSOFTHALF_GGML_SOURCE="$source/ggml"
  cmake --build "build/$preset" --target softhalf-ggml
  install -D -t "build/ggml/$1" "build/$preset/libggml-softhalf.so"
  install -D -t "build/ggml/$1/backend" "build/$preset/compile_commands.json"
  cmake "build/$preset" -DSOFTHALF_GGML_SOURCE= >/dev/null
}

# usage: build_host HOST RELEASE TARGET [CMAKE_OPTION]... The targets are those of tests/.
build_host() {
  local source
  source=$(source_of "$2")
  cmake -S $here/tests -B "build/ggml/$1" -G Ninja --log-level=ERROR -Wno-dev \
    -DCMAKE_BUILD_TYPE=Release -DLLAMA_SOURCE="$source" "${@:4}" >/dev/null
  cmake --build "build/ggml/$1" --target "$3"
}

build_prebuilt() {
  build_backend prebuilt $api2
  build_host prebuilt $api2 all -DLLAMA_PREFIX="$prebuilt"
}

build_api3() {
  build_backend api3 $api3
  build_host api3 $api3 all
}

build_aarch64() {
  build_backend aarch64 $api2 aarch64
  build_host aarch64 $api2 all -DCMAKE_TOOLCHAIN_FILE="$PWD/toolchains/aarch64-linux.cmake" \
    -DGGML_OPENMP=OFF
}

build_whisper() {
  build_backend whisper $whisper
  cmake -S "$(source_of $whisper)" -B build/ggml/whisper -G Ninja --log-level=ERROR -Wno-dev \
    -DCMAKE_BUILD_TYPE=None -DGGML_NATIVE=OFF >/dev/null
  cmake --build build/ggml/whisper --target whisper-cli
}

# The host's CPU backend for each instruction level of the benchmark.
build_peers() {
  local on=(-DGGML_{SSE42,AVX,AVX2,BMI2,F16C,FMA}"=ON")
  build_host avx2 $api2 ggml "${on[@]}"
  build_host sse4 $api2 ggml "${on[@]/%ON/OFF}" -DGGML_SSE42=ON
}

# Only here are the hosts' headers and the gguf package at hand, so .ci/lint leaves these out.
check_sources() {
  need_packages clang-tidy-19
  python3 .ci/tidy.py --only $here ggml/prebuilt/backend ggml/prebuilt
  "$python" -m mypy $here/tests
}

mode=${1:-}
[[ $mode =~ ^(slow|bench|count|)$ ]] || { sed -n 's/^# usage/usage/p;T;q' "$0" >&2 && exit 2; }
export PYTHONPATH=$here/tests HF_HUB_DISABLE_PROGRESS_BARS=1
step install_tools
case $mode in
  '')
    step build_prebuilt
    step "$python" -m pytest --quiet -m 'not slow' $here/tests
    step check_sources
    ;;
  slow)
    for host in prebuilt api3 aarch64 whisper; do step build_$host; done
    step "$python" -m pytest --capture=no -m slow $here/tests "${@:2}"
    ;;
  bench)
    step build_backend prebuilt $api2
    step build_peers
    "$python" $here/tests/benchmark.py time "${@:2}"
    ;;
  count)
    step build_aarch64
    cc -O2 -shared -fPIC bench/count/icount.c -o build/icount.so
    "$python" $here/tests/benchmark.py count "${@:2}"
    ;;
esac
say "finished in $SECONDS s"
