#!/usr/bin/env bash
# Packs the last commit and Highway's headers as softhalf-<version>.tar.gz, and prints its path.
# usage: archive.sh FOLDER
set -euo pipefail
mkdir -p "${1:?usage: archive.sh FOLDER}"
folder=$(realpath "$1")
cd "$(dirname "$0")/.."
source tools/setup.sh

need_packages git
git diff --quiet HEAD || say "changes that are not committed stay out of the archive"
conda_highway || { say "this needs micromamba, mamba or conda, and conda-forge" && exit 1; }
version=$(git show HEAD:include/softhalf/base.h | sed -n 's/^#define SOFTHALF_VERSION_[A-Z]* //p' | paste -sd.)
name=softhalf-$version

# Highway's own terms must go with its headers.
cp /usr/share/common-licenses/Apache-2.0 "$highway/LICENSE"
bundled=$name/third_party/highway
partial=$(mktemp "$folder/.$name.XXXXXX")
trap 'rm -f "$partial"' EXIT
LC_COLLATE=C
plain=("$highway"/hwy/*.h) ops=("$highway"/hwy/ops/*.h)
git archive --format=tar.gz --prefix="$bundled/" --add-file="$highway/LICENSE" \
  --prefix="$bundled/hwy/" "${plain[@]/#/--add-file=}" \
  --prefix="$bundled/hwy/ops/" "${ops[@]/#/--add-file=}" --prefix="$name/" HEAD >"$partial"
chmod a+r "$partial"
mv "$partial" "$folder/$name.tar.gz"
echo "$folder/$name.tar.gz"
