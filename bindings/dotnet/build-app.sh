#!/usr/bin/env bash
# build-app.sh FEED PROJECT OUT builds a program into OUT, restoring Slatebridge from the folder FEED and nowhere else.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# NuGet's own cache would keep an earlier build of the same version.
NUGET_PACKAGES=$scratch/packages dotnet publish "$2" --nologo --verbosity quiet --disable-build-servers \
  --configuration Release --source "$(realpath "$1")" --artifacts-path "$scratch/build" --output "$3"
