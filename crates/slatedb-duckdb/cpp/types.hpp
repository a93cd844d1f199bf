// DuckDB's types and defaults as the SQL text that is stored, and the layout of their values.
#pragma once

#include "bridge.hpp"

#include "duckdb/parser/column_definition.hpp"

namespace slatedb {

//! Throws unless ParseType gives the same type back. A user's named type is spelt out, as it lives in another database.
string TypeToText(ClientContext &context, const LogicalType &type);
LogicalType ParseType(ClientContext &context, const string &text);

slate_layout LayoutOf(const LogicalType &type);
bool IsFixedWidth(slate_layout layout);
//! Whether the store compares values of this type as SQL does.
bool ComparesAsStored(const LogicalType &type);

} // namespace slatedb
