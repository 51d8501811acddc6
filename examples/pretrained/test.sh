#!/usr/bin/env bash
# Tests softhalf::safetensors, softhalf-generate and softhalf-classify against Hugging Face's
# libraries. `slow` runs both programs for ARM under qemu instead, and `bench` times them.
# usage: examples/pretrained/test.sh [slow | bench] [OPTION]...
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/setup.sh

python=$PWD/build/deps/pytorch/bin/python
tests=examples/pretrained/tests
programs=(softhalf-generate softhalf-classify)
export SOFTHALF_BUILD=$PWD/build/native PYTHONPATH=$PWD/build/deps/timm HF_HUB_DISABLE_PROGRESS_BARS=1

install_tools() {
  need_pretrained_packages
  need_packages libgtest-dev libmpfr-dev time
  integrations/test.sh tools
  # Apart from PyTorch's own packages, since transformers would import this torchvision.
  [[ -d $PYTHONPATH/timm ]] || PIP_ROOT_USER_ACTION=ignore "$python" -m pip install --quiet --no-deps \
    --target "$PYTHONPATH" timm==1.0.32 torchvision==0.29.1
}

# usage: build_for PRESET ARCHITECTURE. Debian's libraries for it are unpacked, not installed.
build_for() {
  local root=$PWD/build/deps/debian-$2 package
  if [[ ! -e $root/usr/include/zlib.h ]]; then
    local apt=(apt-get -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "Dir::Cache=$root"
      -o "Dir::State::Lists=$root/lists" -o Dir::State::status=/dev/null -o APT::Sandbox::User=root)
    mkdir -p "$root/lists/partial"
    (cd "$root" && "${apt[@]}" update &&
      "${apt[@]}" download lib{pcre2,utf8proc,jpeg62-turbo,png}-dev zlib1g-dev)
    for package in "$root"/*.deb; do dpkg-deb --extract "$package" "$root"; done
  fi
  configure "$1" -DSOFTHALF_PRETRAINED=ON "-DCMAKE_PREFIX_PATH=$root/usr"
  cmake --build "build/$1" --target "${programs[@]}"
}

mode=${1:-}
[[ $mode =~ ^(slow|bench|)$ ]] || { sed -n 's/^# usage/usage/p;T;q' "$0" >&2 && exit 2; }
install_tools
if [[ $mode == slow ]]; then
  build_for aarch64 arm64
  build_for armv7 armhf
  exec "$python" -m pytest --verbose -m slow $tests "${@:2}"
fi
configure native -DSOFTHALF_PRETRAINED=ON
cmake --build build/native --target "${programs[@]}"
[[ $mode != bench ]] || exec "$python" $tests/benchmark.py "${@:2}"
cmake --build build/native --target softhalf-safetensors-{test,copy}
build/native/softhalf-safetensors-test --gtest_brief=1
"$python" -m pytest --quiet -m 'not slow' $tests integrations/safetensors/tests
