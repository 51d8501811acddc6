# shellcheck shell=bash disable=SC2154,SC2034  # its users set root, and read prefix
# The steps that the routes of run.sh and release.sh share. Each works in the current folder.

fail() {
  echo "$*" >&2
  exit 1
}

# usage: expect_none WHAT FOUND
expect_none() { [[ -z $2 ]] || fail "unexpected $1: $2"; }

# usage: expect_digests COMMAND...
expect_digests() { "$@" | diff "$work/digests" - || fail "$* does not give the expected bits"; }

# usage: expect_golden_digests LINK_ARGUMENT... Relinks softhalf-check, which runs every operation.
expect_golden_digests() {
  local objects
  mapfile -t objects < <(find "$root/build/native/tools/check" -name '*.o')
  cc "${objects[@]}" "$@" -lm -o check
  ./check --no-timing
}

# usage: dynamic_entries TAG FILE
dynamic_entries() { readelf -d "$2" | sed -n "s/.*($1).*\[\(.*\)\]/\1/p"; }

# usage: install_and_move BUILD PREFIX
install_and_move() {
  cmake --install "$1" --prefix "$work/staging"
  mv "$work/staging" "$2"
}

# usage: unpack PRESET PROCESSOR. The preset's CPack archive becomes ./unpacked.
unpack() {
  cpack --config "$root/build/$1/CPackConfig.cmake" -B "$PWD/packed"
  mkdir unpacked
  tar -xzf packed/softhalf-*-Linux-"$2".tar.gz -C unpacked --strip-components=1
  rm -r packed
}

# usage: build_project NAME [CMAKE_OPTION]...
build_project() {
  cmake -S "$projects/$1" -B build "${@:2}"
  cmake --build build
}

# usage: use_package PREFIX
use_package() {
  build_project find-package -DCMAKE_PREFIX_PATH="$1"
  grep -F "softhalf_DIR:PATH=$1/" build/CMakeCache.txt || fail "CMake found another softhalf"
  expect_digests build/app
}

# usage: use_pkg_config COMPILER PREFIX [OPTION]... Builds ./app.
use_pkg_config() {
  local flags
  flags=$(PKG_CONFIG_LIBDIR=$2/lib/pkgconfig pkg-config --cflags --libs softhalf)
  # shellcheck disable=SC2086  # several words
  "$1" -std=c99 "${app_sources[@]}" $flags "${@:3}" -o app
}

# usage: copy_as_repository FOLDER. Of the working tree, so that uncommitted changes count.
copy_as_repository() {
  git init --quiet --initial-branch=main "$1"
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -c -C "$root" --null --files-from=- --ignore-failed-read | tar -x -C "$1"
  git -C "$1" add .
  git -C "$1" -c user.name=test -c user.email= -c commit.gpgsign=false commit --quiet -m Snapshot
}

# All that a parent project could notice, less what is softhalf's own or comes with FetchContent.
describe_parent() {
  grep -Ev '^(//|#|$|softhalf_|SOFTHALF_|FETCHCONTENT_|GIT_EXECUTABLE|CMAKE_NUMBER_OF_MAKEFILES)' \
    build/CMakeCache.txt
  ninja -C build -t commands app | grep -E -- '-o (app |CMakeFiles/app\.dir/)' |
    sed -E 's/ -I("[^"]*|[^ ]*)softhalf(-src)?\/include"?//; s/ -(lm|pthread)\b//g
            s/ [^ ]*libsofthalf\.[^ ]*//; s/ -Wl,-rpath,[^ ]*softhalf-build\/lib:?//; s/ +/ /g'
  ctest --test-dir build --show-only
}

# usage: build_parent NAME [CMAKE_OPTION]... The parent must be the same with softhalf as without.
build_parent() {
  local source="$PWD/a user's folder/softhalf"
  local configure=(cmake -G Ninja -S "$projects/$1" -B build --no-warn-unused-cli
    -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON "${@:2}")
  copy_as_repository "$source"
  "${configure[@]}"
  describe_parent >alone.txt
  rm -r build
  "${configure[@]}" -DSOFTHALF_SOURCE="$source"
  describe_parent | diff alone.txt - || fail "softhalf has changed its parent"

  cmake --build build --parallel "$(getconf _NPROCESSORS_ONLN)"
  expect_none "products of the parent's build" \
    "$(find build -type f -executable -name '*softhalf*' ! -name 'libsofthalf.*')"
  expect_none "installed files" "$(cmake --install build --prefix unwanted | sed '/configuration/d')"
}

# Makes the folder for the routes, with a copy of the users' projects. From here on, output goes to a
# log, which only a failure shows.
start_routes() {
  work=$(mktemp -d)
  log=$work/log projects=$work/projects prefix=$work/prefix
  app_sources=("$projects"/app/{digests,main}.c)
  exec 3>&1
  trap '(($? == 0)) || tail -n 60 "$log" >&3; rm -rf "$work"' EXIT
  exec >"$log" 2>&1
  cp -r "$root/tests/install" "$projects"
}

# usage: run_routes TITLE ROUTE... Calls each route_<ROUTE> in an empty folder.
run_routes() {
  local route
  for route in "${@:2}"; do
    echo "$1: $route (after $SECONDS s)" >&3
    exec >"$log" 2>&1
    mkdir "$work/$route"
    cd "$work/$route" || exit
    "route_$route"
  done
  echo "$1: $(($# - 1)) routes passed in $SECONDS s" >&3
}
