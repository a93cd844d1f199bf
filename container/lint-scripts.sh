#!/usr/bin/env bash
# Lints every shell and Python file that git does not ignore. Needs the pinned group `lint`.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$root"

shell=() python=()
while IFS= read -r -d '' file; do
  [[ -f $file ]] || continue
  case $file in
    */test_*.py | */conftest.py) ;;
    *.py) python+=("$file") ;;
    *.sh) shell+=("$file") ;;
    *) if grep -qIE '^#!.*[/ ](ba)?sh$' <(head -n1 "$file"); then shell+=("$file"); fi ;;
  esac
done < <(git ls-files -z --cached --others --exclude-standard)

shellcheck --external-sources "${shell[@]}"
ruff check --no-cache
ruff format --no-cache --check

# A folder at a time: scripts import their neighbours, and two folders may use one name.
while IFS= read -r folder; do
  files=()
  for file in "${python[@]}"; do
    if [[ ${file%/*} == "$folder" ]]; then files+=("$file"); fi
  done
  mypy --cache-dir "$cache/mypy" "${files[@]}"
done < <(dirname "${python[@]}" | sort -u)
