#include "exec/scan.hpp"

#include "catalog/transaction.hpp"
#include "exec/column_reader.hpp"
#include "exec/filters.hpp"
#include "request_log.hpp"

#include "duckdb/execution/expression_executor.hpp"
#include "duckdb/planner/expression/bound_reference_expression.hpp"

namespace slatedb {
namespace {

slate_traffic TrafficOf(const SlateCatalog &catalog) {
	slate_traffic traffic {};
	Call(slate_store_traffic, catalog.Store(), &traffic);
	return traffic;
}

struct SharedScan : public GlobalTableFunctionState {
	SharedScan(ClientContext &context, TableFunctionInitInput &input);

	idx_t MaxThreads() const override {
		return parts / 8 + 1; // a thread is not worth waking for less
	}

	//! What the attach has asked of the store since the scan began.
	InsertionOrderPreservingMap<string> Costs() const {
		const auto now = TrafficOf(catalog);
		InsertionOrderPreservingMap<string> lines;
		lines["Store Requests"] = to_string(now.requests - before.requests);
		lines["Store Bytes"] = to_string(now.bytes - before.bytes);
		return lines;
	}

	ConnectionState &connection;
	SlateCatalog &catalog;
	const slate_traffic before;
	//! The columns that the query wants, and then those that only `checks` need.
	vector<column_t> columns;
	vector<LogicalType> types;
	//! The filters that the store cannot apply.
	vector<unique_ptr<Expression>> checks;

	//! Null when only the number of rows matters. That is known without I/O, so such a scan cannot fail, which
	//! DuckLake relies on: it takes any error from `SELECT NULL FROM t LIMIT 1` to mean that `t` does not exist.
	Handle<slate_scan, slate_scan_free> scan;
	idx_t counted_rows = 0;

	size_t parts = 0;
	atomic<idx_t> next_part {0};
};

SharedScan::SharedScan(ClientContext &context, TableFunctionInitInput &input)
    : connection(ConnectionState::Get(context)),
      catalog(input.bind_data->Cast<ScanTarget>().table.catalog.Cast<SlateCatalog>()), before(TrafficOf(catalog)) {
	auto &table = input.bind_data->Cast<ScanTarget>().table;
	const auto type_of = [&](column_t column) {
		return IsVirtualColumn(column) ? table.GetVirtualColumns().at(column).type
		                               : table.GetColumn(LogicalIndex(column)).Type();
	};
	const auto position_of = [&](column_t column) -> size_t {
		if (IsVirtualColumn(column)) {
			return column;
		}
		table.CheckKnownTypes(column);
		return table.GetColumn(LogicalIndex(column)).Physical().index;
	};
	for (const auto index : input.projection_ids) {
		columns.push_back(input.column_ids[index]);
	}
	if (columns.empty()) {
		columns = input.column_ids;
	}

	StoreFilters pushed;
	if (input.filters) {
		ForEachFilter(*input.filters, [&](idx_t index, const TableFilter &filter) {
			const auto column = input.column_ids[index];
			if (!pushed.Push(position_of(column), type_of(column), ConditionOf(filter))) {
				checks.push_back(filter.ToExpression(BoundReferenceExpression(type_of(column), columns.size())));
				columns.push_back(column);
			}
		});
	}

	std::vector<size_t> stored;
	bool row_ids = false;
	for (const auto column : columns) {
		types.push_back(type_of(column));
		row_ids |= IsRowIdColumnId(column);
		if (!IsVirtualColumn(column)) {
			stored.push_back(position_of(column));
		}
	}

	if (stored.empty() && !row_ids && pushed.filters.empty()) {
		counted_rows = table.RowCount(context);
		parts = (counted_rows + STANDARD_VECTOR_SIZE - 1) / STANDARD_VECTOR_SIZE;
		return;
	}
	const RequestLogging logging(catalog);
	slate_scan *opened = nullptr;
	connection.CheckRead(Try(slate_scan_open, table.Reader(context), table.id, Slice(stored), row_ids,
	                         Slice(pushed.filters), nullptr, connection.Probe(), &opened, &parts));
	scan.reset(opened);
}

//! One thread's place in a scan.
struct ThreadScan : public LocalTableFunctionState {
	ThreadScan(ClientContext &context, SharedScan &shared) : context(context), shared(shared) {
		for (auto &check : shared.checks) {
			checks.emplace_back(context, *check);
		}
	}

	//! Takes parts until one has rows. Returns false when none is left.
	bool Fill() {
		while (ready.empty() && (part = shared.next_part++) < shared.parts) {
			if (shared.scan) {
				const RequestLogging logging(shared.catalog);
				shared.connection.CheckRead(Try(slate_scan_read, shared.scan.get(), part, shared.connection.Probe(),
				                                Visit<slate_rows>([&](const slate_rows &rows) { Queue(rows); })));
				shared.catalog.memory.Settle(shared.catalog.Store(), false);
			} else {
				const auto left = shared.counted_rows - part * STANDARD_VECTOR_SIZE;
				Queue({MinValue<idx_t>(left, STANDARD_VECTOR_SIZE), {}, {}});
			}
		}
		return !ready.empty();
	}

	void Queue(const slate_rows &rows) {
		for (idx_t begin = 0; begin < rows.count; begin += STANDARD_VECTOR_SIZE) {
			auto &chunk = ready.emplace_back();
			chunk.Initialize(context, shared.types);
			SetRows(chunk, MinValue<idx_t>(rows.count - begin, STANDARD_VECTOR_SIZE));
			auto stored = rows.columns.data;
			for (idx_t i = 0; i < shared.columns.size(); i++) {
				if (IsRowIdColumnId(shared.columns[i])) {
					memcpy(WritableData(chunk.data[i]), rows.row_ids.data + begin, chunk.size() * sizeof(row_t));
				} else if (IsVirtualColumn(shared.columns[i])) {
					Repeat(chunk.data[i], Value(shared.types[i]), chunk.size());
				} else {
					ReadColumn(*stored++, begin, chunk.size(), chunk.data[i]);
				}
			}
			if (!ApplyChecks(chunk)) {
				ready.pop_back();
			}
		}
	}

	//! Returns whether any row is left.
	bool ApplyChecks(DataChunk &chunk) {
		for (auto &check : checks) {
			SelectionVector passed(STANDARD_VECTOR_SIZE);
			const auto count = check.SelectExpression(chunk, passed);
			if (count == 0) {
				return false;
			}
			if (count < chunk.size()) {
				chunk.Slice(passed, count);
			}
		}
		return true;
	}

	ClientContext &context;
	SharedScan &shared;
	std::deque<ExpressionExecutor> checks;
	idx_t part = 0;
	std::deque<DataChunk> ready;
};

void NextChunk(ClientContext &, TableFunctionInput &input, DataChunk &output) {
	auto &scan = input.local_state->Cast<ThreadScan>();
	if (!scan.Fill()) {
		return;
	}
	auto &chunk = scan.ready.front();
	for (idx_t i = 0; i < output.ColumnCount(); i++) {
		output.data[i].Reference(chunk.data[i]);
	}
	SetRows(output, chunk.size());
	scan.ready.pop_front();
}

} // namespace

void ReadRows(ClientContext &context, const SlateTable &table, const std::vector<size_t> &positions,
              const std::vector<uint64_t> *row_ids, const std::function<void(DataChunk &)> &callback) {
	vector<LogicalType> types;
	for (const auto position : positions) {
		table.CheckKnownTypes(position);
		types.push_back(table.GetColumns().GetColumn(PhysicalIndex(position)).Type());
	}
	types.push_back(LogicalType::ROW_TYPE);
	const auto visit = [&](const slate_rows &rows) {
		for (idx_t begin = 0; begin < rows.count; begin += STANDARD_VECTOR_SIZE) {
			DataChunk chunk;
			chunk.Initialize(context, types);
			SetRows(chunk, MinValue<idx_t>(rows.count - begin, STANDARD_VECTOR_SIZE));
			for (idx_t i = 0; i < positions.size(); i++) {
				ReadColumn(rows.columns.data[i], begin, chunk.size(), chunk.data[i]);
			}
			memcpy(WritableData(chunk.data.back()), rows.row_ids.data + begin, chunk.size() * sizeof(row_t));
			callback(chunk);
		}
	};
	auto &connection = ConnectionState::Get(context);
	const auto only = row_ids ? slate_slice<uint64_t>(Slice(*row_ids)) : slate_slice<uint64_t> {};
	slate_scan *opened = nullptr;
	size_t parts = 0;
	connection.CheckRead(Try(slate_scan_open, table.Reader(context), table.id, Slice(positions), true, slate_slice<slate_filter> {},
	                         row_ids ? &only : nullptr, connection.Probe(), &opened, &parts));
	const Handle<slate_scan, slate_scan_free> scan(opened);
	for (size_t part = 0; part < parts; part++) {
		connection.CheckRead(Try(slate_scan_read, opened, part, connection.Probe(), Visit<slate_rows>(visit)));
	}
}

TableFunction ScanFunction() {
	TableFunction function("slatedb_scan", {}, NextChunk);
	function.init_global = [](ClientContext &context,
	                          TableFunctionInitInput &input) -> unique_ptr<GlobalTableFunctionState> {
		return make_uniq<SharedScan>(context, input);
	};
	function.init_local = [](ExecutionContext &context, TableFunctionInitInput &,
	                         GlobalTableFunctionState *shared) -> unique_ptr<LocalTableFunctionState> {
		return make_uniq<ThreadScan>(context.client, shared->Cast<SharedScan>());
	};
	function.get_partition_data = [](ClientContext &, TableFunctionGetPartitionInput &input) {
		return OperatorPartitionData(input.local_state->Cast<ThreadScan>().part);
	};
	function.table_scan_progress = [](ClientContext &, const FunctionData *, const GlobalTableFunctionState *state) {
		auto &shared = state->Cast<SharedScan>();
		return shared.next_part >= shared.parts ? 100.0 : 100.0 * double(shared.next_part) / double(shared.parts);
	};
	function.projection_pushdown = true;
	function.filter_pushdown = true;
	function.filter_prune = true;
	ReportCosts<SharedScan>(function);
	DescribeScan(function);
	return function;
}

} // namespace slatedb
