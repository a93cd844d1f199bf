// Sequences. The store counts from 0, and a sequence's definition turns those numbers into values.
#pragma once

#include "bridge.hpp"

#include "duckdb/catalog/catalog_entry/sequence_catalog_entry.hpp"

namespace slatedb {

//! Makes the entry show that the first `drawn` values are taken.
void ShowDrawn(SequenceCatalogEntry &sequence, uint64_t drawn);

} // namespace slatedb
