#include "exec/pending_rows.hpp"

namespace slatedb {

PendingRows::PendingRows(ClientContext &context, Catalog &catalog, vector<LogicalType> types)
    : transaction(SlateTransaction::Get(context, catalog)), context(context), types(std::move(types)),
      values(this->types.begin(), this->types.end()), reservation(*context.db) {
}

idx_t PendingRows::Bytes() const {
	idx_t bytes = row_ids.size() * sizeof(row_t);
	for (auto &column : values) {
		bytes += column.Bytes();
	}
	return bytes;
}

// Inserted rows fill whole segments.
bool PendingRows::IsFull() const {
	const auto most = MinValue<idx_t>(8 << 20, reservation.buffers.GetMaxMemory() / 32);
	return !is_unbounded && (Bytes() > most || (row_ids.empty() && rows >= 65536));
}

void PendingRows::Append(DataChunk &given, optional_ptr<Vector> ids, const Handover &early) {
	auto all_types = types;
	all_types.resize(types.size() + (ids ? 1 : 0), LogicalType::ROW_TYPE);
	DataChunk chunk;
	chunk.InitializeEmpty(all_types);
	for (idx_t i = 0; i < all_types.size(); i++) {
		chunk.data[i].Reference(i < types.size() ? given.data[i] : *ids);
	}
	SetRows(chunk, given.size());
	if (early) {
		return FillAll(chunk, early);
	}
	const auto taken = Fill(chunk, 0);
	if (taken < chunk.size()) {
		if (!waiting) {
			waiting = make_uniq<ColumnDataCollection>(context, all_types);
		}
		chunk.Slice(taken, chunk.size() - taken);
		waiting->Append(chunk);
	}
}

idx_t PendingRows::Fill(DataChunk &chunk, idx_t begin) {
	// A few at a time, since the values of one chunk may be of any size.
	static constexpr idx_t STEP = 16;
	std::vector<RecursiveUnifiedVectorFormat> sources(chunk.ColumnCount());
	for (idx_t i = 0; i < sources.size(); i++) {
		ColumnBuffer::Prepare(chunk.data[i], chunk.size(), sources[i]);
	}
	while (begin < chunk.size() && !IsFull()) {
		auto count = MinValue(STEP, chunk.size() - begin);
		if (sources.size() > values.size()) {
			auto &ids = sources.back().unified;
			const auto id = reinterpret_cast<const uint64_t *>(ids.data)[ids.sel->get_index(begin)];
			count = 1;
			if (id < named.size() && named[id]) {
				begin++;
				continue;
			}
			row_ids.push_back(id);
		}
		for (idx_t i = 0; i < values.size(); i++) {
			values[i].Append(sources[i], begin, count);
		}
		begin += count;
		rows += count;
	}
	// The batch, and the copies that the store makes of it while it has it.
	reservation.Resize(3 * Bytes());
	return begin;
}

void PendingRows::FillAll(DataChunk &chunk, const Handover &handover) {
	for (idx_t row = 0; (row = Fill(chunk, row)) < chunk.size();) {
		for (const auto id : row_ids) {
			named.resize(MaxValue<idx_t>(named.size(), id + 1));
			named[id] = true;
		}
		Hand(handover);
	}
}

void PendingRows::Hand(const Handover &handover) {
	if (rows > 0) {
		handover();
	}
	values = std::vector<ColumnBuffer>(types.begin(), types.end());
	row_ids.clear();
	rows = 0;
	reservation.Resize(0);
}

void PendingRows::Drain(bool at_once, const Handover &handover) {
	is_unbounded = at_once;
	if (const auto rest = std::move(waiting)) {
		for (auto &chunk : rest->Chunks()) {
			FillAll(chunk, handover);
		}
	}
	Hand(handover);
}

std::vector<slate_column> PendingRows::Columns() {
	std::vector<slate_column> columns;
	for (auto &column : values) {
		columns.push_back(column.View());
	}
	return columns;
}

void PendingRows::Update(const SlateTable &table, const std::vector<size_t> &positions) {
	const auto columns = Columns();
	uint64_t count = 0;
	transaction.CheckWrite(Try(slate_update, transaction.Raw(), table.id, Slice(row_ids), Slice(positions),
	                           Slice(columns), transaction.connection.Probe(), &count));
	changed += count;
}

} // namespace slatedb
