#include "exec/write.hpp"

#include "exec/scan.hpp"

#include <numeric>

namespace slatedb {
namespace {

struct ReturnedRowsScan : public GlobalSourceState {
	ColumnDataScanState position;
};

} // namespace

SlateWrite::SlateWrite(PhysicalPlan &plan, vector<LogicalType> output, idx_t cardinality, bool returning)
    : PhysicalOperator(plan, PhysicalOperatorType::EXTENSION, std::move(output), cardinality), returning(returning) {
}

SinkResultType SlateWrite::Sink(ExecutionContext &context, DataChunk &chunk, OperatorSinkInput &input) const {
	Take(context.client, input.global_state.Cast<PendingRows>(), chunk);
	return SinkResultType::NEED_MORE_INPUT;
}

void SlateWrite::Return(ClientContext &context, PendingRows &pending, DataChunk &rows) const {
	if (!pending.returned) {
		pending.returned = make_uniq<ColumnDataCollection>(context, types);
	}
	pending.returned->Append(rows);
}

void SlateWrite::ReturnStored(ClientContext &context, PendingRows &pending, const SlateTable &table) const {
	std::vector<size_t> all(table.GetColumns().PhysicalColumnCount());
	std::iota(all.begin(), all.end(), 0);
	ReadRows(context, table, all, &pending.row_ids, [&](DataChunk &old) {
		DataChunk rows;
		rows.Initialize(context, types);
		SetRows(rows, old.size());
		// DuckDB 2.0's DELETE asks for the virtual columns too.
		for (idx_t i = 0; i < types.size(); i++) {
			rows.data[i].Reference(old.data[MinValue<idx_t>(i, all.size())]);
		}
		Return(context, pending, rows);
	});
}

SinkFinalizeType SlateWrite::Finalize(Pipeline &, Event &, ClientContext &context,
                                      OperatorSinkFinalizeInput &input) const {
	Apply(context, input.global_state.Cast<PendingRows>());
	return SinkFinalizeType::READY;
}

unique_ptr<GlobalSourceState> SlateWrite::GetGlobalSourceState(ClientContext &) const {
	auto scan = make_uniq<ReturnedRowsScan>();
	if (auto &returned = sink_state->Cast<PendingRows>().returned) {
		returned->InitializeScan(scan->position);
	}
	return unique_ptr<GlobalSourceState>(std::move(scan));
}

SourceResultType SlateWrite::GetDataInternal(ExecutionContext &, DataChunk &chunk, OperatorSourceInput &input) const {
	auto &pending = sink_state->Cast<PendingRows>();
	if (!returning) {
		SetRows(chunk, 1);
		chunk.data[0].SetValue(0, Value::BIGINT(NumericCast<int64_t>(pending.changed)));
		return SourceResultType::FINISHED;
	}
	const auto more =
	    pending.returned && pending.returned->Scan(input.global_state.Cast<ReturnedRowsScan>().position, chunk);
	return more ? SourceResultType::HAVE_MORE_OUTPUT : SourceResultType::FINISHED;
}

} // namespace slatedb
