// From stored columns to DuckDB's vectors.
#pragma once

#include "bridge.hpp"

#include "duckdb/common/types/vector.hpp"

namespace slatedb {

//! Copies `count` rows, from row `begin` on, to the start of `target`: a fresh flat vector with room for them.
void ReadColumn(const slate_column &column, idx_t begin, idx_t count, Vector &target);

} // namespace slatedb
