name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 180
    steps:
      # .ci/run installs the rest. Without git, the checkout would not be a repository.
      - name: Install what the actions need
        run: |
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends ca-certificates git
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # For Highway, nvcc, PyTorch and the benchmark's peers.
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: .ci/run

  # The jobs below are for systems that .ci/run cannot reach. CMake fetches Highway.
  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-26, macos-26-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: cmake --preset native -DSOFTHALF_UNIT_TESTS=OFF
      - run: cmake --build build/native
      - run: >
          ctest --test-dir build/native --output-on-failure --no-tests=error
          --tests-regex '^((check|firmware|cnn)\.native|pool-digests|cblas|mkl)$'

  android:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: sudo apt-get update -qq && sudo apt-get install -qq -y --no-install-recommends qemu-user
      - run: cmake --preset android
      - run: cmake --build build/android
      - run: >
          ctest --test-dir build/android --output-on-failure --no-tests=error
          --tests-regex '^((check|firmware|cnn)\.max|pool-digests|cblas|mkl)$'

  # MinGW builds the DLL, and Microsoft's compiler a program that calls it.
  windows:
    runs-on: windows-2025
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: >
          cmake --preset native -DSOFTHALF_UNIT_TESTS=OFF -DBUILD_SHARED_LIBS=ON
          -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++ -DCMAKE_EXE_LINKER_FLAGS=-static
      - run: cmake --build build/native
      - run: build/native/softhalf-check && build/native/softhalf-pool-digests
      - name: Call the DLL from MSVC
        shell: cmd
        working-directory: build/native
        run: |
          for /f "delims=" %%i in ('vswhere -latest -property installationPath') do call "%%i\VC\Auxiliary\Build\vcvars64.bat"
          lib /machine:x64 /def:softhalf.def /name:softhalf.dll /out:softhalf.lib || exit /b 1
          cl /W4 /I..\..\include ..\..\tests\install\app\*.c softhalf.lib /Fe:msvc.exe
      - name: Compare its bits with those of a MinGW program
        working-directory: build/native
        run: |
          gcc -I../../include ../../tests/install/app/*.c softhalf.dll -o mingw.exe
          ./mingw.exe >mingw.txt
          ./msvc.exe | diff mingw.txt -
