// DuckDB's types as the SQL text that is stored beside a table's description, and the layout of their values.
#pragma once

#include "bridge.hpp"

#include "duckdb/parser/column_definition.hpp"

namespace slatedb {

//! Throws for a type that no table can hold. Named types are spelt out.
string TypeToText(ClientContext &context, const LogicalType &type);
LogicalType ParseType(ClientContext &context, const string &text);

//! The store tells keys apart by their bytes, so it refuses types whose equal values differ in them. DuckDB does too.
void CheckKeyType(const LogicalType &type);

slate_layout LayoutOf(const LogicalType &type);
bool IsFixedWidth(slate_layout layout);
//! Whether the store compares values of this type as SQL does.
bool ComparesAsStored(const LogicalType &type);

} // namespace slatedb
