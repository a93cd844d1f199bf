// The rows that one statement has gathered and not yet handed to its transaction.
#pragma once

#include "catalog/table.hpp"
#include "catalog/transaction.hpp"

#include "duckdb/common/types/column/column_data_collection.hpp"
#include "duckdb/execution/physical_operator_states.hpp"

namespace slatedb {

//! One batch is ready to be handed over. The rest wait in DuckDB's buffers, which it can move to disk.
class PendingRows : public GlobalSinkState {
public:
	using Handover = std::function<void()>;

	PendingRows(ClientContext &context, Catalog &catalog, vector<LogicalType> types);

	//! `values` may have more columns than `types`. If `early` is given, it gets each batch that fills.
	void Append(DataChunk &values, optional_ptr<Vector> ids, const Handover &early = {});
	//! Gives `handover` each batch, or with `at_once` all rows in one. A row that an earlier batch named is left out.
	void Drain(bool at_once, const Handover &handover);
	bool HasSeveralBatches() const {
		return waiting != nullptr;
	}

	//! Of the batch. Valid until the values change.
	std::vector<slate_column> Columns();
	//! Gives the batch's values to these columns of its rows, and counts them in `changed`.
	void Update(const SlateTable &table, const std::vector<size_t> &positions);

	SlateTransaction &transaction;
	//! Of the batch.
	idx_t rows = 0;
	std::vector<uint64_t> row_ids;

	uint64_t changed = 0;
	//! For RETURNING.
	unique_ptr<ColumnDataCollection> returned;

private:
	//! Moves rows of `chunk` into the batch until that is full. Returns how far it came.
	idx_t Fill(DataChunk &chunk, idx_t begin);
	void FillAll(DataChunk &chunk, const Handover &handover);
	bool IsFull() const;
	idx_t Bytes() const;
	void Hand(const Handover &handover);

	ClientContext &context;
	const vector<LogicalType> types;
	std::vector<ColumnBuffer> values;
	//! With the row ids as its last column, if there are any.
	unique_ptr<ColumnDataCollection> waiting;
	std::vector<bool> named;
	bool is_unbounded = false;
	Reservation reservation;
};

} // namespace slatedb
