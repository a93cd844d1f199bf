// From DuckDB's vectors to stored columns.
#pragma once

#include "bridge.hpp"

#include "duckdb/common/types/vector.hpp"

namespace slatedb {

//! Gathers the values of one column, from any number of vectors, in the layout of a slate_column.
class ColumnBuffer {
public:
	explicit ColumnBuffer(const LogicalType &type);
	ColumnBuffer(const LogicalType &type, const vector<Value> &values);

	static void Prepare(Vector &values, idx_t count, RecursiveUnifiedVectorFormat &source);
	void Append(const RecursiveUnifiedVectorFormat &source, idx_t begin, idx_t count);
	//! Valid until the next call on this buffer.
	const slate_column &View();
	idx_t Bytes() const;

private:
	void AppendNull();
	void AppendValidity(bool valid);
	void AppendOffset(idx_t end);

	slate_layout layout;
	uint8_t width;
	//! Of an ARRAY; zero for any other type.
	idx_t array_size;
	idx_t rows = 0;
	bool has_nulls = false;
	std::vector<uint64_t> validity;
	std::vector<uint32_t> offsets {0};
	std::vector<uint8_t> data;
	std::vector<ColumnBuffer> children;

	std::vector<slate_column> child_views;
	slate_column view {};
};

} // namespace slatedb
