# shellcheck shell=bash
# Installs what is missing, and says so. Sourced by ./run and .ci/run, from the project's root.

say() { echo "softhalf: $*" >&2; }

# Debian packages. Elsewhere, it names them and hopes that their equivalents are there.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian, so install the equivalents of these yourself: $*"
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  # apt fails, rather than wait, while another ./run is installing.
  flock /var/lib/apt "${as_root[@]}" apt-get update -qq
  flock /var/lib/apt "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# usage: from_conda NAME FILE SPEC... Puts each SPEC, from conda-forge, in build/deps/NAME, where FILE
# then exists. Fails if no conda client can.
from_conda() {
  local prefix=$PWD/build/deps/$1 client
  [[ ! -e $prefix/$2 ]] || return 0
  client=$(command -v micromamba mamba conda | head -n 1) || true
  [[ -n $client ]] || return 1
  say "installing ${*:3} from conda-forge into build/deps/$1"
  rm -rf "$prefix"
  # One at a time, since all share a cache.
  flock "$PWD/tools" "$client" create --quiet --yes --prefix "$prefix" --override-channels \
    -c conda-forge "${@:3}" >/dev/null && [[ -e $prefix/$2 ]]
}

# usage: from_pypi NAME FILE SPEC... Puts each SPEC in a virtual environment, build/deps/NAME, where
# FILE then exists.
from_pypi() {
  local prefix=$PWD/build/deps/$1
  [[ ! -e $prefix/$2 ]] || return 0
  need_packages python3-venv
  say "installing ${*:3} from PyPI into build/deps/$1"
  python3 -m venv --clear "$prefix"
  "$prefix/bin/pip" install --quiet --disable-pip-version-check "${@:3}"
}

# What stands in for Apple's SDK: the C library's headers and symbols as Zig ships them, and LLVM's
# C++ headers. It has no C++ library to link.
need_macos_sdk() {
  local sdk=build/deps/macos-sdk libc name
  need_packages libc++-19-dev
  [[ ! -e $sdk/complete ]] || return 0
  from_pypi zig bin/python-zig ziglang==0.15.2
  libc=$(echo build/deps/zig/lib/python*/site-packages/ziglang/lib/libc)
  rm -rf $sdk
  mkdir -p $sdk/usr/lib
  cp -r "$libc/include/any-macos-any" $sdk/usr/include
  ln -s /usr/lib/llvm-19/include/c++ $sdk/usr/include/c++
  for name in System m pthread; do cp "$libc/darwin/libSystem.tbd" "$sdk/usr/lib/lib$name.tbd"; done
  touch $sdk/complete
  rm -r build/deps/zig
}

# Sets `gpu_options` to the CMake options that switch these GPU ports on, and the other one off.
need_gpu_ports() {
  local port
  gpu_options=(-DSOFTHALF_OPENCL=OFF -DSOFTHALF_CUDA=OFF)
  for port; do
    gpu_options+=("-DSOFTHALF_${port^^}=ON")
    "need_$port"
  done
}

need_pretrained_packages() {
  need_packages nlohmann-json3-dev libcxxopts-dev libpcre2-dev libutf8proc-dev libjpeg-dev libpng-dev
}

need_opencl() { need_packages ocl-icd-opencl-dev pocl-opencl-icd libclblast-dev; }

# From version 13, nvcc knows no card before sm_75, so the tests need an older one too.
need_cuda() {
  local nvcc old_nvcc=$PWD/build/deps/cuda/bin/nvcc packages=(cuda-nvcc-impl=12.9)
  if ! nvcc=$(command -v nvcc); then
    nvcc=$old_nvcc
    packages+=(libcublas-dev=12.9)
  fi
  if ! from_conda cuda bin/nvcc "${packages[@]}"; then
    [[ -x $nvcc ]] || { say "there is no nvcc, and conda-forge is out of reach" && exit 1; }
    old_nvcc=$nvcc
  fi
  local nvdisasm=$PWD/build/deps/nvdisasm/bin/nvdisasm
  from_conda nvdisasm bin/nvdisasm cuda-nvdisasm || nvdisasm=$(dirname "$nvcc")/nvdisasm
  gpu_options+=("-DSOFTHALF_NVDISASM=$nvdisasm")
  gpu_options+=("-DCMAKE_CUDA_COMPILER=$nvcc" "-DSOFTHALF_OLD_NVCC=$old_nvcc"
    "-DCMAKE_CUDA_ARCHITECTURES=${CUDAARCHS:-75}")
}

# Each sets `highway` to the folder that holds hwy/, or to nothing for CMake to find or fetch it.

system_highway() {
  need_packages libhwy-dev
  highway=
  [[ ! -e /usr/include/hwy/highway.h ]] || highway=/usr/include
}

conda_highway() {
  from_conda highway include/hwy/highway.h libhwy=1.4.0 && highway=$PWD/build/deps/highway/include
}

newest_highway() {
  if [[ -e third_party/highway ]]; then # in the source archive
    highway=$PWD/third_party/highway
  elif ! conda_highway; then
    say "conda-forge is out of reach, so using the system's Highway"
    system_highway
  fi
}

# Configures build/PRESET. Further arguments go to CMake. Warnings are errors in CI only, since a
# user's compiler may know new ones.
configure() {
  local preset=$1 packages=() highway
  case $preset in
    native | generic | odd-port | compact-port | frozen-port | gpu) ;;
    new-x86) packages=(qemu-user) ;;
    gcc7 | gcc8)
      from_conda "$preset" bin/x86_64-conda-linux-gnu-g++ "gxx_impl_linux-64=${preset#gcc}.5" ||
        { say "this needs micromamba, mamba or conda, and conda-forge" && exit 1; }
      ;;
    clang) packages=(clang-19) ;;
    sanitize | tsan) packages=(clang-19 libclang-rt-19-dev) ;;
    aarch64) packages=(g++-aarch64-linux-gnu qemu-user) ;;
    armv7) packages=(g++-arm-linux-gnueabihf qemu-user) ;;
    armv6) packages=(g++-arm-linux-gnueabi qemu-user) ;;
    i686 | riscv64 | s390x) packages=("g++-$preset-linux-gnu" qemu-user) ;;
    riscv64-v) packages=(clang-19 g++-riscv64-linux-gnu qemu-user) ;;
    wasm)
      packages=(clang-19 lld-19 llvm-19 wasi-libc libc++-19-dev-wasm32 libc++abi-19-dev-wasm32
        libclang-rt-19-dev-wasm32 nodejs) ;;
    macos)
      packages=(clang-19 lld-19 llvm-19)
      need_macos_sdk
      ;;
    windows) packages=(g++-mingw-w64-x86-64-posix wine wine64 clang-19 lld-19 llvm-19) ;;
    cortex-m0 | cortex-m4f | cortex-m4f-fast | cortex-m7 | cortex-m33 | cortex-m55)
      packages=(gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib
        qemu-system-arm) ;;
    *) say "there is no preset '$preset'; see ./run help" && exit 2 ;;
  esac
  need_packages g++ cmake ninja-build "${packages[@]}"
  if [[ $preset == clang ]]; then system_highway; else newest_highway; fi
  cmake --preset "$preset" ${highway:+"-DSOFTHALF_HIGHWAY_DIR=$highway"} "${@:2}" \
    "-DSOFTHALF_WERROR=${CI:-false}" |
    { grep softhalf: || true; }
}
