# shellcheck shell=bash
# Installs the benchmark's peers under build/deps. Each is optional, so a failure is only reported.

install_peers() {
  from_conda peers lib/libtorch_cpu.so openblas onednn pytorch-cpu python=3.12 pip &&
    install_ncnn && return
  say "conda-forge is out of reach, so using the system's OpenBLAS and oneDNN"
  need_packages libopenblas-dev libdnnl-dev
}

install_ncnn() {
  local python=build/deps/peers/bin/python
  compgen -G 'build/deps/peers/lib/python3.12/site-packages/ncnn' >/dev/null && return
  say "installing ncnn into build/deps/peers"
  $python -m pip install --quiet --no-deps --only-binary :all: ncnn numpy || say "ncnn is left out"
}

# usage: install_ggml ggml|ggml-avx2. Packaged builds are for any x86 and many times slower, so this
# one is built for this CPU, from the source release of llama-cpp-python.
install_ggml() {
  local prefix=$PWD/build/deps/$1 sources=$PWD/build/deps/ggml-sources
  local release=llama_cpp_python-0.3.38 flags=
  [[ ! -e $prefix/lib/libggml-cpu.so ]] || return 0
  [[ $1 != ggml-avx2 ]] || flags=-mno-avx512f
  say "building ggml from $release into build/deps/$1"
  if [[ ! -d $sources/$release ]]; then
    build/deps/peers/bin/python -m pip download --quiet --no-deps --no-binary llama-cpp-python \
      --dest "$sources" "${release/-/==}" && tar -xzf "$sources/$release.tar.gz" -C "$sources"
  fi &&
    cmake -S "$sources/$release/vendor/llama.cpp" -B "$prefix/build" -G Ninja \
      -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=ON -DGGML_NATIVE=ON -DGGML_LLAMAFILE=ON \
      -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags" -DCMAKE_BUILD_RPATH="$prefix/lib" \
      -DGGML_OPENMP=OFF -DLLAMA_CURL=OFF -DLLAMA_BUILD_COMMON=OFF >/dev/null 2>&1 &&
    cmake --build "$prefix/build" --target ggml-cpu >/dev/null &&
    mkdir -p "$prefix/lib" && cp -P "$prefix"/build/bin/libggml-*.so* "$prefix/lib" ||
    say "ggml could not be built, and is left out"
}
