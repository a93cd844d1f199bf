#!/usr/bin/env bash
# test.sh FEED REPORTS [URL] tests the package in the folder FEED, on a local folder and under URL, and writes JUnit
# files to the folder REPORTS.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$2"

"$here/build-app.sh" "$1" "$here/tests" "$scratch/tests"

"$here/doc-examples.py" "$here/src" "$scratch/documented"
"$here/build-app.sh" "$1" "$scratch/documented" "$scratch/documented/app"

for url in "file://$scratch/store" ${3:+"$3/dotnet-$(date +%s%N)"}; do
  echo "== .NET on $url"
  timeout 1200 dotnet "$scratch/tests/Slatebridge.Tests.dll" "$url" "$2/dotnet-${url%%:*}.xml"

  timeout 300 dotnet "$scratch/documented/app/documented.dll" "$url/documented" | diff - "$scratch/documented/expected.txt"
  echo "ok: the examples of the XML documentation"
done
